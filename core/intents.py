"""What makes two saves the same save, and two scopes the same scope.

The ledger finds its entries by these digests. A change to how any of them is made would have
every finished row entered again, so each is pinned by a test.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any

from .baseline import number_text
from .checks import Expectation
from .compare import as_number, tidy
from .templates import Values


def _digest(*parts: Any) -> str:
    return sha256(json.dumps(parts, separators=(",", ":")).encode()).hexdigest()


def meaning(values: Values, name: str) -> Any:
    """An input without what a re-saved file may change: its path, its zeros, the lines' order."""
    if name in values.groups:
        lines = values.groups[name]
        return sorted(json.dumps([meaning(line, n) for n in sorted(line.text)]) for line in lines)
    text = tidy(values.text.get(name, ""))
    if values.types.get(name) == "file":
        return values.text.get(f"{name}.sha256", "")
    number = as_number(text) if values.types.get(name) == "decimal" else None
    return text if number is None else number_text(number)


@dataclass(frozen=True, repr=False)
class Intent:
    app: str
    workflow: str
    save: str
    once_per: tuple[Any, ...]
    """The values in the order of their names, so that reordering the list changes nothing."""

    @classmethod
    def of(
        cls, app: str, workflow: str, save: str, names: Iterable[str], values: Values
    ) -> "Intent":
        return cls(app, workflow, save, tuple(meaning(values, name) for name in sorted(names)))

    @cached_property
    def digest(self) -> str:
        return _digest(self.app, self.workflow, self.save, self.once_per)

    def fingerprint(self, names: Iterable[str], values: Values) -> dict[str, str]:
        """A digest of each input, which tells a changed row from a rerun even after a purge."""
        return {name: _digest(self.digest, meaning(values, name))[:16] for name in names}


def changed_inputs(saved: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """An input that the workflow has gained or lost since is no change to the row."""
    return sorted(name for name in saved.keys() & now.keys() if saved[name] != now[name])


def collection_key(app: str, collection: str) -> str:
    return _digest(app, collection)[:32]


def scope_key(collection: str, expectation: Expectation) -> str:
    """Spellings that `compare` could take for one value share a key: that only costs a wait."""

    def folded(name: str, text: str) -> str:
        rules = expectation.compare.get(name, ())
        if "digits" in rules:
            return "".join(filter(str.isdecimal, text))
        number = as_number(text) if "decimal" in rules else None
        text = tidy(text) if number is None else number_text(number)
        text = " ".join(text.split()) if "white_space" in rules else text
        return text.casefold() if "ignore_case" in rules else text

    where = sorted((name, folded(name, text)) for name, text in expectation.where.items())
    return _digest(collection, where)[:32]
