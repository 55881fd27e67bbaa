"""The `fhir` kind: a search for one type of resource on a FHIR R4 server."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from ..core.model import Many
from ..core.snapshots import Lens
from .auth import Auth, HttpSource, SmartBackend
from .base import ReadContext, Reader
from .credentials import named
from .paths import FieldPath, Found
from .settings import EnvName, Template

# The server rewrites these with every change: the version, and the narrative for people.
_BOOKKEEPING = ("meta.versionId", "meta.lastUpdated", "meta.source", "meta.author", "text")


def _find(expression: str, resource: Mapping[str, Any]) -> Sequence[Found]:
    from .readers.fhirpath import find

    return find(expression, resource)


class Fhir(HttpSource):
    QUERY_KEYS = ("search_params",)
    PLACE_KEYS = (
        *HttpSource.PLACE_KEYS,
        "access_token_env",
        "access_token_block",
        "smart_backend",
    )

    kind: Literal["fhir"] = "fhir"  # pyright: ignore[reportIncompatibleVariableOverride]
    resource_type: str = Field(pattern=r"^[A-Z][A-Za-z]+$")
    search_params: dict[str, Many[Template]] = {}
    """A list repeats the parameter. Inputs are escaped, so `a,b` is one value and not two."""
    access_token_env: EnvName | None = None
    access_token_block: str | None = None
    smart_backend: SmartBackend | None = None

    @field_validator("search_params")
    @classmethod
    def _from_the_start(cls, params: dict[str, Any]) -> dict[str, Any]:
        if partial_views := params.keys() & {"_offset", "_getpagesoffset", "_summary"}:
            raise ValueError(f"`{min(partial_views)}` would leave part of the answer out")
        return params

    @model_validator(mode="after")
    def _one_way_in(self) -> Self:
        if sum(map(bool, (self.auth, named(self, "access_token"), self.smart_backend))) > 1:
            raise ValueError("give only one of `access_token_env`, `smart_backend` and `auth`")
        return self

    def sign_in(self) -> Auth | SmartBackend | None:
        if token := named(self, "access_token"):
            return Auth(bearer_env=token.env, bearer_block=token.block)
        if self.smart_backend and not self.smart_backend.scope:
            scope = f"system/{self.resource_type}.read"
            return self.smart_backend.model_copy(update={"scope": scope})
        return self.smart_backend or self.auth

    def field_path(self, text: str) -> FieldPath:
        name = text.removeprefix(f"{self.resource_type}.")
        return FieldPath(partial(_find, text), (name,) if re.fullmatch(r"[\w.]+", name) else ())

    @property
    def lens(self) -> Lens:
        lens = super().lens
        own = [name for name in _BOOKKEEPING if name not in self.field_paths]
        return lens.model_copy(update={"ignore_fields": (*lens.ignore_fields, *own)})

    def mistakes(self, fields: Iterable[str] = ()) -> Sequence[str]:
        from .readers.fhirpath import mistakes

        return mistakes(self.resource_type, self.field_paths, fields)

    def templates(self) -> Iterable[str]:
        return [text for texts in self.search_params.values() for text in texts]

    def subject(self) -> str:
        return self.resource_type

    def reader(self, context: ReadContext) -> Reader[Any]:
        from .readers.fhir import FhirReader

        return FhirReader(self, context)
