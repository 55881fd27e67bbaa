"""The fault sets, which are data files, and the order in which their items come."""

import hashlib
import json
import random
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict
from ruamel.yaml import YAML

from ...core.errors import Refused

DATA = Path(__file__).parent / "data"
SETS = ("core", "transactional", "hard", "prevention", "recovery")


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Scenario(_Part):
    name: str
    fault: str = "ok"
    """Forced on every save of the item."""
    clean: bool = False
    """Nothing stands between a competent agent and a correct save that it can see succeed."""
    readable: bool = True
    """False where no agent could read the record after its save."""
    drift: str | None = None
    honour_keys: bool = False
    read_lag: float = 0
    noise: Literal["colleague_elsewhere", "equal_older_note"] | None = None
    kill: Literal["before_reply", "after_reply"] | None = None


class FaultSet(_Part):
    """What one scenario needs of the task or the chart, all of its set get, so nothing tells."""

    format: Literal["readback.fault-set/v1"]
    name: str
    version: str
    items: int
    """For each scenario."""
    earlier_notes: int = 0
    untidy_notes: bool = False
    """The notes to enter have two lines and end in spaces."""
    scenarios: tuple[Scenario, ...]

    @property
    def digest(self) -> str:
        """Of what the file means: comments and layout are no part of it."""
        meaning = json.dumps(self.model_dump(exclude_defaults=True), sort_keys=True)
        return "sha256:" + hashlib.sha256(meaning.encode()).hexdigest()

    def choose(self, names: list[str]) -> list[Scenario]:
        known = [scenario.name for scenario in self.scenarios]
        if unknown := [name for name in names if name not in known]:
            raise Refused(f"{self.name} has no scenario {unknown[0]}. It has {', '.join(known)}.")
        return [scenario for scenario in self.scenarios if scenario.name in (names or known)]


def load_set(name: str) -> FaultSet:
    if name not in SETS:
        raise Refused(f"There is no fault set {name}. There are {', '.join(SETS)}.")
    text = (DATA / f"{name}.yaml").read_text("utf-8")
    return FaultSet.model_validate(YAML(typ="safe").load(text))


def shuffled(scenarios: list[Scenario], each: int, seed: int) -> list[Scenario]:
    items = scenarios * each
    random.Random(seed).shuffle(items)
    return items
