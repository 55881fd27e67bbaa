"""The `readback` command."""
