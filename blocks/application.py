"""Blocks for the application that a workflow types into, and for the ledger."""

from typing import Any

from prefect.blocks.fields import SecretDict
from pydantic import Field, SecretStr

from ..workflow.settings import App, SecretRef
from .base import StrictBlock


class Application(StrictBlock):
    """The web application that a workflow types into, with its credentials.

    Example:
        ```python
        from prefect_readback.blocks import Application

        application = Application.load("BLOCK_NAME")
        ```
    """

    _block_type_name = "Readback Application"

    name: str = Field(description="Part of every intent: under another name, work counts as new.")
    url: str = Field(description="The application's address.")
    secrets: SecretDict = Field(
        default_factory=lambda: SecretDict({}),
        description="The values that a workflow's steps name, such as username and password.",
    )
    idempotency_header: str | None = Field(
        default=None, description="The header that carries the idempotency key of a save."
    )
    options: dict[str, Any] = Field(
        default={}, description="Any other key of `app`, such as sessions or saves_per_minute."
    )

    def to_app(self, overrides: App | None = None) -> App:
        """The settings, with whatever a deployment file or a flag says beside the block."""
        given = overrides or App()
        said = {name: getattr(given, name) for name in given.model_fields_set - {"block"}}
        own = {"name": self.name, "url": self.url, "idempotency_header": self.idempotency_header}
        secrets = {
            name: SecretRef(value=SecretStr(str(value)))
            for name, value in self.secrets.get_secret_value().items()
        }
        with self._explaining():
            keys = {**own, **self.options, **said, "secrets": secrets | given.secrets}
            return App.model_validate(keys)


class Ledger(StrictBlock):
    """The database that notes every save, so that none is made twice.

    Example:
        ```python
        from prefect_readback.blocks import Ledger

        ledger = Ledger.load("BLOCK_NAME")
        ```
    """

    _block_type_name = "Readback Ledger"

    url: SecretStr = Field(
        description="A PostgreSQL URL, or a SQLite URL with an absolute path on the worker."
    )
