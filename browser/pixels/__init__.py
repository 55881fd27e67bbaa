"""A screen that is only pixels on a canvas: a remote desktop."""
