"""Prefect blocks: the application, each kind of source, and the ledger."""

from .application import Application, Ledger
from .folders import DocumentHashSource, DocumentSource, EmailSource, FileSource
from .queries import FhirSource, GraphQlSource, RestSource, SqlSource
from .screens import OnScreenSource, UiReadbackSource
from .sources import secret_block

__all__ = [
    "Application",
    "DocumentHashSource",
    "DocumentSource",
    "EmailSource",
    "FhirSource",
    "FileSource",
    "GraphQlSource",
    "Ledger",
    "OnScreenSource",
    "RestSource",
    "SqlSource",
    "UiReadbackSource",
    "secret_block",
]
