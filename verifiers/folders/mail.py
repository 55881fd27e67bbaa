"""The `email` kind."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from email import errors, policy
from email.headerregistry import HeaderRegistry, UnstructuredHeader
from email.message import EmailMessage
from email.parser import BytesParser
from email.utils import getaddresses
from functools import lru_cache
from typing import Any, Literal

from ...core.markup import html_text
from ..base import ReadContext, Reader
from .base import Folder, FolderReader, Listed, Malformed, Rows

_CUT_SHORT = (errors.CloseBoundaryNotFoundDefect, errors.StartBoundaryNotFoundDefect)
_LONGEST_HEADER = 64_000
_LONGEST_TO_PARSE = 2_000


class Email(Folder):
    """One record for each message in a Maildir, or in a folder of .eml files."""

    kind: Literal["email"] = "email"  # pyright: ignore[reportIncompatibleVariableOverride]

    def reader(self, context: ReadContext) -> Reader[Any]:
        return MailReader(self, context)


def _is_maildir(query: Email) -> bool:
    return (query.root / "new").is_dir() and (query.root / "cur").is_dir()


class MailReader(FolderReader[Email]):
    def files(self, query: Email, parts: Sequence[str]) -> list[Listed]:
        if not _is_maildir(query):
            return super().files(query, ["*.eml"] if parts == ["*"] else parts)
        # A message moves from new to cur when it is opened. Listing them in that order can see
        # it twice, and cannot miss it.
        found = super().files(query, ["new", parts[-1]]) + super().files(query, ["cur", parts[-1]])
        return list({self.fallback_id(file): file for file in found}.values())

    def quiet_for(self, query: Email) -> float:
        # A Maildir gets each message whole, by a rename.
        return 0 if _is_maildir(query) else query.quiet

    def fallback_id(self, file: Listed) -> str:
        if file.relative.parts[0] in ("new", "cur"):
            return file.relative.name.partition(":")[0]
        return str(file.relative)

    def rows_of(self, query: Email, file: Listed) -> Rows:
        content = file.path.read_bytes()
        try:
            return [_fields(_message(content))]
        except Malformed:
            raise
        except Exception:
            raise Malformed("it cannot be read as a message") from None


class _PlainHeader(UnstructuredHeader):
    @property
    def content_disposition(self) -> str:
        return str(self).partition(";")[0].strip().lower()


_PARSED = HeaderRegistry()
_PLAIN = HeaderRegistry(default_class=_PlainHeader, use_default_map=False)  # pyright: ignore[reportArgumentType]


@lru_cache(32)
def _header(name: str, value: str) -> Any:
    """Python's parser raises on headers that real senders write, such as `Message-ID: <>`, and
    takes minutes over long ones. One such message must not make a mailbox unreadable."""
    if len(value) > _LONGEST_HEADER:
        raise Malformed(f"it has a header of more than {_LONGEST_HEADER:,} characters")
    if len(value) <= _LONGEST_TO_PARSE:
        with suppress(Exception):
            return _PARSED(name, value)
    return _PLAIN(name, value)


def _message(content: bytes) -> EmailMessage:
    message: Any = BytesParser(policy=policy.default.clone(header_factory=_header)).parsebytes(
        content
    )
    if not (message.keys() and (b"\n\n" in content or b"\n\r\n" in content)):
        raise Malformed("it has no whole set of headers")
    if any(isinstance(flaw, _CUT_SHORT) for part in message.walk() for flaw in part.defects):
        raise Malformed("the message has no end")
    return message


def _fields(message: EmailMessage) -> dict[str, Any]:
    by_name: dict[str, list[str]] = {}
    for name, value in message.items():
        by_name.setdefault(name.lower(), []).append(_mended(str(value)))
    headers = {name: found[0] if len(found) == 1 else found for name, found in by_name.items()}
    plain, html = message.get_body(("plain",)), message.get_body(("html",))
    files = [part for part in message.walk() if part.get_filename() or part.is_attachment()]
    markup = _content(html) if html is not None else None
    return {
        **{name: _addresses(message, name) for name in ("from", "to", "cc")},
        "subject": headers.get("subject"),
        "date": getattr(message["date"], "datetime", None),
        "message_id": headers.get("message-id"),
        "text": _content(plain) if plain is not None else html_text(markup or ""),
        "html": markup,
        "attachments": list(map(_attachment, files)),
        "headers": headers,
    }


def _mended(text: str) -> str:
    """Raw UTF-8 in a header reaches us as escaped bytes."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def _addresses(message: EmailMessage, name: str) -> list[str]:
    found: list[str] = []
    for text in (text for key, text in message.raw_items() if key.lower() == name):
        header = message.policy.header_fetch_parse(name, text)
        if isinstance(header, _PlainHeader):
            found += [address for _, address in getaddresses([text]) if address]
        else:
            found += [address.addr_spec for address in header.addresses]  # pyright: ignore[reportAttributeAccessIssue]
    return list(map(_mended, found))


def _bytes(part: Any) -> bytes:
    if part.is_multipart():
        return b"".join(inner.as_bytes() for inner in part.get_payload())
    return part.get_payload(decode=True) or b""


def _content(part: Any) -> str:
    charset = part.get_content_charset("utf-8")
    try:
        return _bytes(part).decode("utf-8" if charset == "us-ascii" else charset, "replace")
    except (LookupError, ValueError):
        return _bytes(part).decode(errors="replace")


def _attachment(part: Any) -> dict[str, Any]:
    content = _bytes(part)
    return {
        "name": _mended(part.get_filename("")),
        "type": part.get_content_type(),
        "size": len(content),
        "sha256": hashlib.sha256(content).hexdigest(),
    }
