"""The workflow, review and recheck flows."""
