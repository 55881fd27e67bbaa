"""CSV and its kin, with whichever delimiter gives the wanted columns."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from ..core.errors import Problem, Refused
from . import table as limits
from .table import (
    HEADER_WITHIN,
    FileTable,
    TableRow,
    below_header,
    find_header,
    too_many_rows,
)

DELIMITERS = ",;\t|"
MAX_CELL = 10_000_000

csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))


def read_delimited(text: str, file: str, wanted: Sequence[str], delimiter: str | None) -> FileTable:
    # Excel's own way to name the delimiter. The line stays, empty, so that numbers hold.
    if named := re.match(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', text, re.IGNORECASE):
        text, delimiter = text[named.end() :], delimiter or named[1]
    delimiter = delimiter or max(DELIMITERS, key=lambda mark: _fit(text, mark, wanted))
    most = limits.MAX_ROWS + HEADER_WITHIN + 1
    if max(text.count("\n"), text.count("\r")) > most:
        # Counting alone is quick, and keeps no row in memory.
        counted = filter(any, csv.reader(_lines(text), delimiter=delimiter))
        with suppress(csv.Error):
            if next(islice(counted, most, None), None):
                raise too_many_rows(file)
    try:
        rows = list(_rows(text, file, delimiter))
    except Refused:
        text = _without_padding(_without_titles(text, delimiter, wanted), delimiter)
        rows = list(_rows(text, file, delimiter))
    table = below_header(file, rows, wanted)
    table.delimiter = delimiter
    _set_aside_misshapen(table, rows, ends_in_newline=text.endswith(("\n", "\r")))
    return table


def _lines(text: str) -> Iterator[str]:
    """`StringIO` would copy the whole text, at four bytes a character."""
    return map(re.Match.group, re.finditer(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n", text))


def _rows(text: str, file: str, delimiter: str, *, strict: bool = True) -> Iterator[TableRow]:
    reader = csv.reader(_lines(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if not (row := TableRow.from_list(line, cells)).is_blank:
                yield row
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            cause = f"a cell is longer than the limit of {MAX_CELL:,} characters"
        elif "end of data" in str(error):
            cause = "a quote opens in this row and is never closed. Is the file cut off?"
        else:
            cause = 'a quote in this row is not closed, or is not doubled ("") inside its cell'
        raise Refused(Problem(cause, file, line)) from None


def _top(text: str, delimiter: str) -> list[TableRow]:
    """The rows among which the header is, read leniently."""
    return list(islice(_rows(text[:500_000], "", delimiter, strict=False), HEADER_WITHIN + 1))


def _without_titles(text: str, delimiter: str, wanted: Sequence[str]) -> str:
    """A title is free text, and its quotes need not pair up. Its lines stay, empty."""
    rows = _top(text, delimiter)
    above = rows[find_header(rows, wanted)[0]].line - 1 if rows else 0
    return "\n" * above + "".join(islice(_lines(text), above, None))


def _without_padding(text: str, delimiter: str) -> str:
    """Drop the spaces between a closing quote and the delimiter, as in aligned columns."""
    mark = re.escape(delimiter)
    cell = rf'( *"(?:[^"]|"")*+") *(?=[{mark}\r\n]|\Z)|[^{mark}\r\n]+'
    return re.sub(cell, lambda match: match[1] or match[0], text)


def _fit(text: str, delimiter: str, wanted: Sequence[str]) -> tuple[int, bool, int]:
    """How well a delimiter suits: by the wanted columns, then by rows of an even width."""
    if not (rows := _top(text, delimiter)):
        return 0, False, 0
    at, found = find_header(rows, wanted)
    width = rows[at].width
    even = width > 1 and at == 0 and all(row.width == width for row in rows)
    return found, even, sum(row.width == width for row in rows) * (width - 1)


def _set_aside_misshapen(table: FileTable, rows: list[TableRow], *, ends_in_newline: bool) -> None:
    """A delimiter inside a value shifts the cells after it into the wrong columns."""
    width = next(row.width for row in rows if row.line == table.header_line)
    titled = 1 + max(at for at, title in table.header.items() if title)
    body = [row for row in rows if row.line > table.header_line]
    table.short = [row.line for row in table.rows if row.width < titled]
    # Some exports end the header alone with delimiters, and others every row but the header.
    if any(row.width == titled for row in body) and all(row.width < width for row in body):
        width = titled
    usual = min((row.width for row in body if row.width >= width), default=width)
    causes: dict[int, str] = {}
    for row in body:
        beyond = (text.strip() for at, text in row.cells() if at >= width)
        if row.width > width and (row.width > usual or any(beyond)):
            causes[row.line] = (
                f"this row has {row.width} cells and the header has {width}. A value with "
                f"{table.delimiter!r} in it needs double quotes around it"
            )
    if body and not ends_in_newline and table.short == [body[-1].line] and len(body) > 1:
        causes[body[-1].line] = "the file ends in the middle of this row. Is it cut off?"
    if causes:
        table.misshapen = [Problem(cause, table.file, line) for line, cause in causes.items()]
        table.rows = [row for row in table.rows if row.line not in causes]
        table.short = [line for line in table.short if line not in causes]
