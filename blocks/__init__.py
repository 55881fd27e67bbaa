"""Prefect blocks for the application, each source and the ledger."""
