"""From a demonstration to a certified workflow."""
