"""One request of a demonstration with its reply. It may hold secrets, so it is never written."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, unquote_plus, urlsplit

from ...browser.outgoing import Outgoing
from ...browser.patterns import Call, calls_of
from ...core.identity import normal
from ...core.markup import html_text
from ...verifiers.records import parse_json

FRAME = "FRAME"
"""Stands for the method of a message on a WebSocket."""


@dataclass(eq=False, repr=False)
class Exchange:
    request: Outgoing
    page: str = ""
    """The address of the tab that sent it."""
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    """The reply's."""
    reply: bytes | None = None
    """Only text is kept."""

    @property
    def method(self) -> str:
        return self.request.method

    @property
    def url(self) -> str:
        return self.request.url

    @property
    def is_redirected(self) -> bool:
        return self.status in (301, 302, 303, 307, 308)

    @property
    def json(self) -> Any:
        """The reply, if it succeeded and is JSON."""
        return self._parsed if self.reply and 200 <= (self.status or 0) < 300 else None

    @cached_property
    def _parsed(self) -> Any:
        try:
            return parse_json(self.reply or b"")
        except ValueError:
            return None

    @cached_property
    def calls(self) -> list[Call]:
        """The fields of its body, or of each call in a batch."""
        return calls_of(self.request)

    @cached_property
    def parameters(self) -> Call:
        return parse_qsl(urlsplit(self.url).query, keep_blank_values=True)

    @cached_property
    def _texts(self) -> list[str]:
        texts = [text for call in (*self.calls, self.parameters) for _, text in call]
        texts += map(unquote_plus, urlsplit(self.url).path.split("/"))
        texts += [html_text(text) for text in texts if re.search("[<&]", text)]
        body = "" if self.calls else (self.request.shown_body or b"").decode(errors="replace")
        return [normal(text) for text in (*texts, body)]

    def carries(self, value: str) -> bool:
        """Whether the request holds this value: bare, as HTML, or in JSON within a field."""
        forms = {normal(value), json.dumps(value)[1:-1], *map(normal, value.splitlines())} - {""}
        return any(
            form in text if len(form) > 3 else form == text
            for form in forms
            for text in self._texts
        )
