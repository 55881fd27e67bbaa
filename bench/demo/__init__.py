"""`readback demo`: a few notes into the demo clinic, of which some go wrong."""
