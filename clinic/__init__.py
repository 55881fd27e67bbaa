"""The demo application and its fault proxy."""
