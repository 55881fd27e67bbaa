"""Steps and saves as Prefect tasks."""
