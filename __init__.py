"""Browser workflows in Prefect whose saves are read back from the system of record."""
