"""A YAML file as plain text, lists and maps, with the line of each part."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import PrivateAttr
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from ..core.errors import Problem, Refused
from ..core.model import Model
from ..tables.text import decode, read_bytes

Place = tuple[str | int, ...]
"""The keys and positions that lead to a part of a file."""

MAX_BYTES = 2_000_000
# Aliases can make a small file stand for an enormous one.
MAX_PARTS = 50_000


@dataclass(frozen=True)
class Origin:
    """Where a model was written."""

    path: Path | None = None
    name: str | None = None
    """The file as the user named it."""
    lines: Mapping[Place, int] = field(default_factory=dict, repr=False)

    def line(self, place: Place) -> int | None:
        """The line of a part, or of the nearest part around it that was written out."""
        here: Place = ()
        for key in place:
            # A list may be written as its only item, and a union's tag is in no file.
            if (*here, key) in self.lines:
                here = (*here, key)
        return self.lines.get(here)

    def problem(self, place: Place, message: str) -> Problem:
        return Problem(message, self.name, self.line(place))


class FileModel(Model):
    """A model that can say on which line of its file something is wrong."""

    _origin: Origin = PrivateAttr(default=Origin())

    @property
    def origin(self) -> Origin:
        return self._origin


def read_text(path: Path) -> str:
    return decode(read_bytes(path, MAX_BYTES), str(path), advice="Save it as UTF-8.")


def read_document(path: Path) -> tuple[dict[str, Any], Origin]:
    return parse_document(read_text(path), path)


def parse_document(text: str, path: Path) -> tuple[dict[str, Any], Origin]:
    """Every scalar stays text, so `001234` and `no` are what they look like."""
    # Names go into intents, which must not depend on how an editor stores an accent.
    text = unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n")
    builder = _Builder(text, str(path))
    try:
        yaml = YAML(typ="base", pure=True)
        roots = [root for root in yaml.compose_all(text) if root.value]
        if len(roots) > 1:
            builder.complain(roots[1], "a second document begins here; a file holds one")
        data = builder.build(roots[0], ()) if roots else None
    except YAMLError as error:
        raise Refused(_syntax_problem(error, text, str(path))) from None
    except RecursionError:
        raise Refused(Problem("it is nested too deeply, or contains itself", str(path))) from None
    if builder.problems:
        raise Refused(builder.problems)
    if not isinstance(data, dict):
        cause = "the file is empty" if data is None else "expected lines of `key: value`"
        raise Refused(Problem(cause, str(path), 1))
    return data, Origin(path.absolute(), str(path), builder.lines)


class _Builder:
    def __init__(self, text: str, file: str) -> None:
        self.text, self.file = text, file
        self.lines: dict[Place, int] = {}
        self.problems: list[Problem] = []
        self.parts = 0

    def complain(self, node: Node, message: str) -> None:
        self.problems.append(Problem(message, self.file, node.start_mark.line + 1))

    def build(self, node: Node, place: Place) -> Any:
        self.parts += 1
        if self.parts > MAX_PARTS:
            raise Refused(Problem(f"it has more than {MAX_PARTS:,} parts", self.file))
        self.lines.setdefault(place, node.start_mark.line + 1)
        if not re.fullmatch(r"tag:yaml.org,2002:(?!binary)[a-z]+", str(node.tag)):
            self.complain(node, "YAML tags are not read. Text that begins with `!` needs quotes")
        if isinstance(node, ScalarNode):
            return self.scalar(node)
        if isinstance(node, MappingNode):
            return self.mapping(node, place)
        return [self.build(item, (*place, at)) for at, item in enumerate(node.value)]

    def scalar(self, node: ScalarNode) -> str:
        try:
            # JSON writes a character beyond the first 65,536 as two escapes.
            return node.value.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            self.complain(node, "this text has an escape for half a character")
            return ""

    def mapping(self, node: MappingNode, place: Place) -> dict[str, Any]:
        data: dict[str, Any] = {}
        merged: list[Node] = []
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                self.complain(key, 'a key must be text. An input is written $name or "${name}"')
            elif key.value.startswith(("\u00a0", "\u2003")):
                self.complain(key, "this line has no-break spaces, where YAML needs plain ones")
            elif key.value == "<<" and not key.style:
                merged += [value] if isinstance(value, MappingNode | ScalarNode) else value.value
            elif key.value in data:
                first = self.lines[(*place, key.value)]
                self.complain(key, f"`{key.value}` is given twice; it is also on line {first}")
            else:
                self.lines.setdefault((*place, key.value), key.start_mark.line + 1)
                self.check_for_lost_text(key, value, place)
                data[key.value] = self.build(value, (*place, key.value))
        for other in merged:
            if isinstance(other, MappingNode):
                data = self.build(other, place) | data
            else:
                self.complain(other, "`<<` takes a map, or a list of maps")
        return data

    def check_for_lost_text(self, key: Node, value: Node, place: Place) -> None:
        """Two slips are valid YAML, and would silently cut a value short."""
        if value.value != "" or getattr(value, "style", None):
            return
        rest = self.text[key.end_mark.index : key.end_mark.index + 200]
        if re.match(r" *: +#\S", rest):
            self.complain(
                key, f"`{key.value}` has no value, since # begins a comment. Put it in quotes"
            )
        elif not re.match(r"\s*:", rest) and place[-1:] not in (("inputs",), ("columns",)):
            self.complain(
                key,
                "a key here has no value. Inside {…}, text with a comma needs quotes, and a "
                "colon needs a space after it",
            )


_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|(?<!\w)'[^']*'|\s#.*""")
_HINTS = (
    (r"^ *\t|:\t|-\t", "this line has a tab, where YAML needs spaces"),
    (r"(^ *|[:-])[\u00a0\u2003]", "this line has no-break spaces, where YAML needs plain ones"),
    (r"^```", "this line is a Markdown fence; remove it"),
    (
        r"(?<!\$)[{\[].*\$\{",
        'inside {…} or […], text with ${name} needs quotes around it: "${name}"',
    ),
    (r"[{\[].*[:,] +#", 'text that begins with # needs quotes around it: "#banner"'),
    (r"[“”‘’]", "this line has curly quotes; YAML needs straight ones"),
    (r"[{\[].*[:,] +[^\s{\[,]+\[", "inside {…}, text with [brackets] needs quotes around it"),
    (r"[:,-] +[%@`*]", "text that begins with %, @, * or ` needs quotes around it"),
)


def _syntax_problem(error: YAMLError, text: str, file: str) -> Problem:
    if not isinstance(error, MarkedYAMLError):
        line = text.count("\n", 0, getattr(error, "position", 0)) + 1
        return Problem("this line has a control character; is it a text file?", file, line)
    lines = text.split("\n")
    marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
    numbers = [min(mark.line, len(lines) - 1) for mark in marks] or [0]
    # The line itself is never quoted: in a deployment it could hold a password.
    for number in numbers:
        bare = _QUOTED.sub(lambda part: " #" if part[0][0].isspace() else "q", lines[number])
        for pattern, hint in _HINTS:
            if re.search(pattern, bare):
                return Problem(hint, file, number + 1)
    cause, context = error.problem or "", error.context or ""
    if "unknown escape" in cause:
        cause = "a backslash in double quotes begins an escape; use 'single quotes'"
    elif "quoted scalar" in context:
        return Problem("a quote opens here and is never closed", file, numbers[-1] + 1)
    elif "flow" in context:
        cause = "a { or [ here is not closed, or text inside it needs quotes"
        return Problem(cause, file, numbers[-1] + 1)
    elif "mapping values are not allowed" in cause:
        cause = "check this line's indentation; and text with `: ` in it needs quotes"
    elif "block" in context:
        cause = "this line's indentation does not fit the lines above, or a quote ends early"
    elif "simple key" in context:
        return Problem("expected `key: value`, with a space after the colon", file, numbers[-1] + 1)
    return Problem(f"not valid YAML: {cause}", file, numbers[0] + 1)
