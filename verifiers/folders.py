"""The kinds that read files in a folder: `file`, `document`, `document-hash` and `email`."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from pydantic import Field, field_validator

from ..core.model import Many
from .base import ReadContext, Reader, Source
from .settings import LocalPath


class Folder(Source):
    QUERY_KEYS = ("root", "pattern")
    PLACE_KEYS = ("root",)

    root: LocalPath
    pattern: str = Field(default="*", min_length=1)
    """Which files below `root`: a glob with `*`, `?`, `[]` and `**`, and `${name}` for inputs."""
    extract: dict[str, Many[str]] = {}
    """For a field, regular expressions whose named groups become more fields."""
    quiet: float = Field(default=0.25, ge=0, allow_inf_nan=False)
    """Seconds for which a file must have stayed the same before it is read."""

    @field_validator("root")
    @classmethod
    def _fixed(cls, root: Path) -> Path:
        if "${" in str(root):
            raise ValueError("`root` is one fixed folder: put the input into `pattern`")
        return root

    @field_validator("pattern")
    @classmethod
    def _below_the_root(cls, pattern: str) -> str:
        path = PurePosixPath(pattern)
        if path.is_absolute() or ".." in path.parts or not path.parts:
            raise ValueError("`pattern` names files below `root`")
        return pattern

    @field_validator("extract")
    @classmethod
    def _named_groups(cls, extract: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        for expression in (text for texts in extract.values() for text in texts):
            try:
                groups = re.compile(expression).groupindex
            except re.error as error:
                raise ValueError(f"`{expression}` is no regular expression: {error}") from None
            if not groups:
                raise ValueError(f"`{expression}` needs a named group, such as (?P<mrn>\\w+)")
        return extract

    def templates(self) -> Iterable[str]:
        return [self.pattern]

    def subject(self) -> str:
        return self.root.name


class File(Folder):
    """Rows in reports: CSV, JSON, JSON Lines or xlsx."""

    QUERY_KEYS = (*Folder.QUERY_KEYS, "records_key", "sheet", "newest")

    kind: Literal["file"] = "file"  # pyright: ignore[reportIncompatibleVariableOverride]
    records_key: str | None = None
    """Where in a JSON file the list of records is."""
    columns: Many[str] = ()
    """Some of the headers, by which the header row is found below title rows."""
    sheet: str | None = None
    encoding: str | None = None
    newest: bool = False
    """Read only the file that changed last, where each report holds all the records."""

    def reader(self, context: ReadContext) -> Reader[Any]:
        from .readers.files import FileReader

        return FileReader(self, context)


class Document(Folder):
    """One record for each file: JSON, XML, text or the text of a PDF."""

    kind: Literal["document"] = "document"  # pyright: ignore[reportIncompatibleVariableOverride]
    format: Literal["json", "xml", "text", "pdf"] | None = None
    """By default it follows from each file's suffix."""
    encoding: str | None = None

    def reader(self, context: ReadContext) -> Reader[Any]:
        from .readers.files import DocumentReader

        return DocumentReader(self, context)


class DocumentHash(Folder):
    """One record for each file, with its name, size and SHA-256."""

    kind: Literal["document-hash"] = "document-hash"  # pyright: ignore[reportIncompatibleVariableOverride]

    def reader(self, context: ReadContext) -> Reader[Any]:
        from .readers.files import HashReader

        return HashReader(self, context)


class Email(Folder):
    """One record for each message in a Maildir, or in a folder of .eml files."""

    kind: Literal["email"] = "email"  # pyright: ignore[reportIncompatibleVariableOverride]

    def reader(self, context: ReadContext) -> Reader[Any]:
        from .readers.mail import MailReader

        return MailReader(self, context)
