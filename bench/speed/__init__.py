"""`readback bench speed`: what the guards cost, as ratios measured in one run."""
