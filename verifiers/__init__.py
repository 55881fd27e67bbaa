"""One module or folder for each kind of source.

A kind has a `Source`, which is what a deployment file says, and a `Reader`, which does the reading.
httpx, SQLAlchemy and Playwright are imported only when something is read, so `lint` starts quickly.
"""

import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..core.snapshots import Record
from ..core.suggestions import closest
from .base import ReadContext, Reader, Source
from .errors import CannotRead
from .records import Collector
from .settings import LocalPath

__all__ = [
    "CannotRead",
    "Collector",
    "LocalPath",
    "ReadContext",
    "Reader",
    "Record",
    "Source",
]

KINDS = {
    "rest": "rest:Rest",
    "graphql": "graphql:GraphQl",
    "fhir": "fhir.source:Fhir",
    "sql": "sql.source:Sql",
    "file": "folders.file:File",
    "document": "folders.document:Document",
    "document-hash": "folders.document:DocumentHash",
    "email": "folders.mail:Email",
    "ui_readback": "screens.source:UiReadback",
    "onscreen": "screens.source:OnScreen",
}
ENTRY_POINTS = "prefect_readback.sources"


def source_class(kind: Any) -> type[Source]:
    """The model of a kind, ours or an installed package's. Raises ValueError for any other."""
    if isinstance(kind, str) and kind in KINDS:
        module, name = KINDS[kind].split(":")
        return getattr(importlib.import_module(f".{module}", __package__), name)
    from importlib.metadata import entry_points

    added = {point.name: point for point in entry_points(group=ENTRY_POINTS)}
    if isinstance(kind, str) and kind in added:
        return added[kind].load()
    known = [*KINDS, *added]
    if not kind:
        raise ValueError(f"a source needs a `kind`: one of {', '.join(known)}")
    near = closest(str(kind), known)
    hint = f"did you mean `{near}`?" if near else f"the kinds are {', '.join(known)}"
    raise ValueError(f"`{kind}` is no kind of source; {hint}")


def parse_source(settings: Mapping[str, Any], base_dir: Path | None = None) -> Source:
    """A source from its keys, with relative paths starting at `base_dir`.

    Raises pydantic's `ValidationError`, whose locations start inside `settings`.
    """
    try:
        model = source_class(settings.get("kind"))
    except ValueError as error:
        raise ValidationError.from_exception_data(
            "Source",
            [{"type": "value_error", "loc": ("kind",), "input": None, "ctx": {"error": error}}],
        ) from None
    return model.model_validate(dict(settings), context={"base_dir": base_dir})
