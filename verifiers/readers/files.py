"""Reads the `file`, `document` and `document-hash` sources."""

import hashlib
import io
import logging
import re
from collections.abc import Sequence
from json import JSONDecodeError
from typing import Any

from ...core.errors import Refused
from ...tables.text import decode
from ..errors import CannotRead
from ..folders import Document, DocumentHash, File
from ..records import parse_json
from . import envelope
from .folder import FolderReader, Listed, Malformed, Rows
from .wrapping import unwrap


def _problem(error: Refused) -> Malformed:
    """The line and the cause, without the file's name."""
    first = error.problems[0]
    # What is a flag for a worklist is a key for a source.
    cause = re.sub(r"--(sheet|encoding)", r"`\1`", first.message)
    return Malformed(f"line {first.line}: {cause}" if first.line else cause)


def _text(file: Listed, encoding: str | None) -> str:
    try:
        text = decode(file.path.read_bytes(), "", encoding)
    except Refused:
        raise Malformed(f"it is not in {encoding or 'UTF-8'}; `encoding` names another") from None
    if not text.strip():
        raise Malformed("it is empty")
    return text


def _json(text: str) -> Any:
    try:
        return parse_json(text)
    except ValueError as error:
        line = f"line {error.lineno}: " if isinstance(error, JSONDecodeError) else ""
        raise Malformed(f"{line}it is not whole, valid JSON") from None


class FileReader(FolderReader[File]):
    def files(self, query: File, parts: Sequence[str]) -> list[Listed]:
        files = super().files(query, parts)
        if not files and (query.newest or not re.search(r"[*?\[$]", query.pattern)):
            raise CannotRead(f"the report {query.root / query.pattern} is not there")
        return [max(files, key=lambda file: (file.changed, file.path))] if query.newest else files

    def fallback_id(self, file: Listed) -> None:
        return None

    def rows_of(self, query: File, file: Listed) -> Rows:
        from ...tables.read import read_records

        if not file.size:
            raise Malformed("it is empty")
        if file.path.suffix.lower() == ".json":
            return _json_report(query, _text(file, query.encoding))
        try:
            return read_records(
                file.path, wanted=query.columns, encoding=query.encoding, sheet=query.sheet
            )
        except Refused as error:
            raise _problem(error) from None


def _json_report(query: File, text: str) -> Rows:
    """A report is often a saved answer of an API, and may say as that would that it is a part."""
    rows, around = unwrap(_json(text), query.records_key, query.id_field)
    signs = envelope.Signs()
    envelope.read_body(signs, around)
    if signs.link or signs.short_of(len(rows), pages=1):
        raise CannotRead("a report says that there are more records than it holds")
    return rows


class HashReader(FolderReader[DocumentHash]):
    HOLDS_CONTENT = False

    def rows_of(self, query: DocumentHash, file: Listed) -> Rows:
        with file.path.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        return [{**file.names, "size": file.size, "sha256": digest}]


class DocumentReader(FolderReader[Document]):
    def rows_of(self, query: Document, file: Listed) -> Rows:
        form = query.format or file.path.suffix.lower().removeprefix(".")
        if form == "json":
            fields = _json(_text(file, query.encoding))
            if not isinstance(fields, dict):
                raise Malformed("it is not one JSON object; for lists, the kind is `file`")
        elif form == "xml":
            fields = _xml(file.path.read_bytes())
        elif form == "pdf":
            fields = {"text": _pdf_text(file.path.read_bytes(), query.max_bytes)}
        else:
            fields = {"text": _text(file, query.encoding)}
        return [{**file.names, **fields}]


def _xml(content: bytes) -> dict[str, Any]:
    from defusedxml import ElementTree

    try:
        fields = _element(ElementTree.fromstring(content))
    except (ElementTree.ParseError, ValueError, LookupError, RecursionError):
        raise Malformed("it is not whole XML, or it declares entities") from None
    return fields if isinstance(fields, dict) else {"text": fields}


def _element(element: Any) -> dict[str, Any] | str:
    """Attributes and children by their local names, a repeated one as a list."""
    text = "".join([element.text or "", *(child.tail or "" for child in element)])
    parts = [*element.attrib.items(), *((child.tag, _element(child)) for child in element)]
    if not parts:
        return text
    if text.strip():
        parts.append(("text", "".join(element.itertext())))
    grouped: dict[str, list[Any]] = {}
    for name, value in parts:
        grouped.setdefault(name.rpartition("}")[2], []).append(value)
    return {name: found[0] if len(found) == 1 else found for name, found in grouped.items()}


def _pdf_text(content: bytes, most: int) -> str:
    import pypdf

    # Its warnings quote the document.
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    # pypdf mends a file that is cut short, and would give the pages that it has so far.
    if b"%%EOF" not in content[-1024:]:
        raise Malformed("the PDF has no end")
    pages: list[str] = []
    try:
        for page in pypdf.PdfReader(io.BytesIO(content)).pages:
            pages.append(page.extract_text())
            if (most := most - len(pages[-1])) < 0:
                break
    except Exception:
        raise Malformed("the PDF is broken or needs a password") from None
    if most < 0:
        raise Malformed("its text is larger than `max_bytes`")
    if not "".join(pages).strip():
        raise Malformed("the PDF has no text; a scan can be proven with `document-hash`")
    return "\n".join(pages)
