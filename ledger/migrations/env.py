"""Runs the migrations inside the transaction that the ledger has opened."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"], version_table="ledger_version"
)
context.run_migrations()
