"""A button that sends its own caption, as `commit=Post` does. To rename it changes the request,
just as a button for a draft would, so its words are all that can tell the two apart."""

import re

from ..browser.survey import Control, Survey
from ..core.identity import normal
from .fields import digest

_ASSENT = frozenset({"ok", "confirm", "submit", "apply", "done"})
"""These say "do what the form is for", and name no action of their own."""
_SAVING = frozenset({"save", "post", "update", "create", "add"})
"""Beside another button, one of these may be the draft."""
_FILLER = frozenset({"changes", "now"})


def was_the_only_way(button: Control, page: Survey) -> bool:
    """Whether its caption has told the server nothing: it was plain, and there was no other."""
    return _is_made_of(button, _ASSENT | _SAVING) and len(_senders(button, page)) == 1


def plain_caption(button: Control, page: Survey, old_words: frozenset[str]) -> str | None:
    """What the button sends, if it alone can be the successor of one that was the only way."""
    senders = _senders(button, page)
    kept = {word for word in _SAVING if digest(word) in old_words and len(senders) == 1}
    plain = [sender for sender in senders if _is_made_of(sender, _ASSENT | kept)]
    return normal(button.name) if plain == [button] else None


def words_of(name: str) -> set[str]:
    return set(re.findall(r"\w+", name.casefold()))


def _senders(button: Control, page: Survey) -> list[Control]:
    name = button.marks["name"]
    return [c for c in page.controls if name and c.sort == "action" and c.marks["name"] == name]


def _is_made_of(button: Control, allowed: frozenset[str]) -> bool:
    words = words_of(button.name) - _FILLER
    sends_it = normal(button.marks.get("value", "")) == normal(button.name)
    return sends_it and bool(words) and words <= allowed
