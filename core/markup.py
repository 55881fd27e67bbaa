"""The text that a piece of HTML shows."""

import re
from html.parser import HTMLParser
from typing import Any


class _TextOfHtml(HTMLParser):
    BREAKS = re.compile(r"br|hr|p|div|li|t[rdh]|h[1-6]|pre|blockquote")

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        if self.BREAKS.fullmatch(tag):
            self.parts.append(" ")

    def handle_data(self, data: str) -> None:
        self.parts.append(data)

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        try:
            return super().parse_marked_section(i, report)
        except AssertionError:  # `<![x]>`, which a browser takes for a comment
            return self.parse_bogus_comment(i)


def html_text(markup: str) -> str:
    parser = _TextOfHtml()
    parser.feed(markup)
    parser.close()
    return "".join(parser.parts)
