"""The `rest` kind: a JSON API that is read with GET."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from ..core.model import Many
from ..core.templates import literal
from .auth import HttpSource
from .base import ReadContext, Reader
from .paths import dotted
from .settings import Template, path_alone, with_placeholders

ITEM = "item"


class Rest(HttpSource):
    QUERY_KEYS = (
        "records_path",
        "path_params",
        "records_key",
        "records_next_path",
        "records_total_path",
        "cursor_param",
        "offset_param",
        "page_param",
        "page_size",
        "guess_paging",
        "absent_status",
        "shared_fields",
        "each_path",
        "each_key",
    )

    kind: Literal["rest"] = "rest"  # pyright: ignore[reportIncompatibleVariableOverride]
    records_path: str = ""
    """The path and query after `base_url`, in which `${name}` stands for an input."""
    path_params: dict[str, Template] = {}
    """What each `{name}` in `records_path` stands for."""
    records_key: str | None = None
    """Where in the answer the list of records, or the one record, is."""
    records_next_path: str | None = None
    """Where in the answer the next page's address or cursor is."""
    records_total_path: str | None = None
    """Where in the answer the number of records over all pages is."""
    cursor_param: str | None = None
    """The query parameter that takes the cursor."""
    offset_param: str | None = None
    """The query parameter that takes the number of records to skip."""
    page_param: str | None = None
    """The query parameter that takes the page number."""
    page_size: int | None = Field(default=None, gt=0)
    """The most records that the server puts on a page, where its answers do not say."""
    guess_paging: bool = True
    """Whether keys such as `next`, `total` and `has_more` count without being declared."""
    absent_status: Many[int] = ()
    """Statuses by which the server says that the record asked for does not exist."""
    shared_fields: dict[str, str] = {}
    """Values from around the list that each record gets, such as the id of their ticket."""
    each_path: str | None = None
    """Where each listed record is read in full, with `${item.id}` for a field of the list's."""
    each_key: str | None = None
    """Where in that answer the record is."""

    @field_validator("records_key", "records_next_path", "records_total_path", "each_key")
    @classmethod
    def _dotted(cls, path: str | None) -> str | None:
        if path is None:
            return None
        name = dotted(path.removesuffix("[*]"))
        if name is None:
            raise ValueError("give a dotted name, such as `data.items`")
        return name

    @field_validator("absent_status")
    @classmethod
    def _only_not_found(cls, statuses: tuple[int, ...]) -> tuple[int, ...]:
        if set(statuses) - {204, 404, 410}:
            raise ValueError("only 204, 404 and 410 can mean that there is no record")
        return statuses

    @model_validator(mode="after")
    def _one_way_to_page(self) -> Self:
        if sum(map(bool, (self.cursor_param, self.offset_param, self.page_param))) > 1:
            raise ValueError("give only one of `cursor_param`, `offset_param` and `page_param`")
        if urlsplit(self.path).scheme in ("http", "https"):
            raise ValueError("`records_path` is what follows `base_url`, not a whole address")
        return self

    @property
    def path(self) -> str:
        return with_placeholders(self.records_path, self.path_params, "path_params")

    @property
    def address(self) -> str:
        """The template of the first page's address."""
        return self.below_base(self.path)

    def below_base(self, path: str) -> str:
        base = literal(self.base_url)
        if not path or path.startswith("?"):
            return base + path
        return f"{base.rstrip('/')}/{path.lstrip('/')}"

    def widened(self, wide: Mapping[str, Any]) -> dict[str, Any]:
        # A 404 for the list of all scopes is a wrong address, unless `wide` says otherwise.
        no_content = [status for status in self.absent_status if status == 204]
        return super().widened({"absent_status": no_content, **wide})

    def templates(self) -> Iterable[str]:
        return [self.path, re.sub(rf"\$\{{{ITEM}\.[^}}]*\}}", "", self.each_path or "")]

    def subject(self) -> str:
        return path_alone(self.address)

    def reader(self, context: ReadContext) -> Reader[Any]:
        from .readers.rest import RestReader

        return RestReader(self, context)
