"""Writing YAML that reads like a file written by hand, and editing such a file in place."""

import io
import re
import textwrap
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from ..tables.write import replacing

_FITS_ON_A_LINE = 84
# What editors and other YAML readers also take for text, in and outside of braces.
_PLAIN = re.compile(
    r"(?!(?i:yes|no|on|off|true|false|null|y|n)$)[^\W\d][\w ./$-]*(?<! )|[$/][\w./$-]*"
)


class _AllText(VersionedResolver):
    """Keeps `001234` and `no` as they are written, in both directions."""

    @property
    def versioned_resolver(self) -> Any:
        return {}


def _yaml() -> YAML:
    yaml = YAML(typ="rt", pure=True)
    yaml.Resolver = _AllText
    yaml.preserve_quotes = True
    yaml.brace_single_entry_mapping_in_flow_sequence = True
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def editable(text: str) -> Any:
    """A document that keeps its comments and quotes when it is dumped."""
    return _yaml().load(text.replace("\r\n", "\n").replace("\r", "\n"))


def styled(value: Any, *, block: int = 0) -> Any:
    """Plain data, with what is short on one line. The first `block` levels never are."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, CommentedMap | CommentedSeq):
        return value
    if isinstance(value, dict):
        node: Any = CommentedMap({styled(k): styled(v, block=block - 1) for k, v in value.items()})
    elif isinstance(value, list | tuple):
        node = CommentedSeq(styled(item, block=block - 1) for item in value)
    else:
        text = str(value)
        return text if _PLAIN.fullmatch(text) else DoubleQuotedScalarString(text)
    if block <= 0 and len(str(value).replace("'", "")) <= _FITS_ON_A_LINE:
        node.fa.set_flow_style()
    else:
        node.fa.set_block_style()
    return node


def dump(document: Any) -> str:
    text = io.StringIO()
    _yaml().dump(document, text)
    return text.getvalue()


def comment(*lines: str) -> str:
    """Lines of comment, which no text in them can break out of."""
    wrapped = (textwrap.wrap(" ".join(line.split()), 96, subsequent_indent="  ") for line in lines)
    return "".join(f"# {part}\n" for parts in wrapped for part in parts)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
