"""Alembic migrations. The ledger applies them by itself when it is opened."""
