"""From a file to its text, with no guess at the encoding."""

import codecs
import stat
from pathlib import Path

from ..core.errors import Problem, Refused

# UTF-32 comes first, since its mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_ASK = (
    "Name it with --encoding (Excel on a Western Windows writes windows-1252), or save the "
    'file as "CSV UTF-8".'
)


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            cause = "this is a folder, not a file"
        else:
            with path.open("rb") as file:
                data = file.read(limit + 1) if status.st_size <= limit else None
            if data is not None and len(data) <= limit:
                return data
            cause = f"the file is larger than the limit of {limit // 1_000_000} MB"
    except FileNotFoundError:
        cause = "there is no such file"
    except (OSError, ValueError) as error:
        cause = f"the file cannot be read: {getattr(error, 'strerror', error)}"
    raise Refused(Problem(cause, str(path)))


def decode(data: bytes, file: str, encoding: str | None = None, *, advice: str = _ASK) -> str:
    """Go by the byte-order mark, then by the encoding that was named, then by strict UTF-8."""
    marked = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    chosen = marked or encoding or _wide_without_mark(data) or "utf-8"
    try:
        text = data.decode(chosen)
    except LookupError:
        raise Refused(f"`{chosen}` is not the name of an encoding. Try windows-1252") from None
    except UnicodeError as error:
        line = data[: getattr(error, "start", 0)].decode("latin-1").count("\n") + 1
        cause = f"this is not {chosen.upper()}, and its encoding cannot be known. {advice}"
        raise Refused(Problem(cause, file, line)) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        cause = f"this is not a text file, or its encoding is another. {advice}"
        raise Refused(Problem(cause, file, line))
    if not marked and encoding and not data.isascii() and _is_utf8_read_otherwise(data, text):
        cause = f"this file is UTF-8, and {encoding} would garble it. Leave out the encoding"
        raise Refused(Problem(cause, file))
    # Old DOS tools end a file with Ctrl-Z.
    return text.lstrip("\ufeff").removesuffix("\x1a")


def _wide_without_mark(data: bytes) -> str | None:
    """No text has a NUL as every second byte, unless it is UTF-16."""
    even, odd = data[0:16:2], data[1:16:2]
    if len(odd) == 8 and all(even) and not any(odd):
        return "utf-16-le"
    return "utf-16-be" if len(odd) == 8 and all(odd) and not any(even) else None


def _is_utf8_read_otherwise(data: bytes, text: str) -> bool:
    """Whether one byte became one character, in a file whose bytes all pair up as UTF-8."""
    try:
        return len(text) == len(data) != len(data.decode("utf-8"))
    except UnicodeError:
        return False
