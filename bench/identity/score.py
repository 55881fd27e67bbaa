"""Putting a corpus to the gate, and counting its mistakes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from ...browser.host import BrowserHost
from ...browser.script import call
from ...browser.targets import row_fits
from ...core.errors import ReadbackError
from ...core.identity import shows
from ...core.steps import Target
from ..stats import Rate
from .corpus import Pair, digest, frozen

_LISTS_ON_A_PAGE = 150


class Labelled(Protocol):
    @property
    def kind(self) -> str: ...
    @property
    def same(self) -> bool: ...


@dataclass(frozen=True)
class Score:
    false_accepts: Rate
    false_halts: Rate

    def to_json(self) -> dict[str, object]:
        return {name: rate.to_json() for name, rate in vars(self).items()}


def check_frozen(name: str, pairs: Sequence[Any]) -> None:
    if digest(pairs) != frozen()[name]["sha256"]:
        raise ReadbackError(f"The {name} corpus is not the one in the manifest.")


def scores(pairs: Sequence[Labelled], accepted: Sequence[bool]) -> dict[str, Score]:
    """The score of each class, and under "all" that of those which the gate claims to tell."""
    classes: dict[str, list[tuple[bool, bool]]] = {}
    for pair, passed in zip(pairs, accepted, strict=True):
        classes.setdefault(pair.kind, []).append((pair.same, passed))
    claimed = [results for kind, results in classes.items() if not kind.startswith("beyond")]
    classes = dict(sorted(classes.items()))
    classes["all"] = [result for results in claimed for result in results]

    def score(results: list[tuple[bool, bool]]) -> Score:
        others = [passed for same, passed in results if not same]
        sames = [passed for same, passed in results if same]
        return Score(Rate(sum(others), len(others)), Rate(sames.count(False), len(sames)))

    return {kind: score(results) for kind, results in classes.items()}


async def accepted_by_the_gate(pairs: Sequence[Pair], host: BrowserHost) -> list[bool]:
    """Pairs with HTML are read in Chromium, by the script that reads rows in a run."""
    accepted = [not pair.html and shows(pair.values, pair.blocks) for pair in pairs]
    on_pages = [n for n, pair in enumerate(pairs) if pair.html]
    async with await (await host.browser()).new_page() as page:
        for start in range(0, len(on_pages), _LISTS_ON_A_PAGE):
            batch = on_pages[start : start + _LISTS_ON_A_PAGE]
            # No row is ever taken to reach beyond a <main>, so the lists stay apart.
            lists = "".join(f"<main>{pairs[n].html}</main>" for n in batch)
            await page.set_content(f"<!doctype html>{lists}")
            for columns in {pairs[n].columns for n in batch}:
                asked = {"kind": "link", "name": "Open", "rows": True, "columns": list(columns)}
                links = (await call(page.main_frame, "look", asked))["matches"]
                for n, link in zip(batch, links, strict=True):
                    if pairs[n].columns == columns:
                        target = Target(link="Open", in_row=pairs[n].values, columns=columns)
                        accepted[n] = row_fits(target, link["row"]) is not None
    return accepted
