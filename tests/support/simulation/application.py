"""A model application. It knows nothing of the ledger or the judge, and remembers every click."""

from dataclasses import dataclass, field

TIMEOUT, SETTLE = 1.0, 2.0
OPENING_BALANCE = 1000
ELSEWHERE = "P9"

FAULTS = (
    "lost",
    "lost_reply",
    "slow",
    "late",
    "overdue",
    "duplicate",
    "late_duplicate",
    "late_rollback",
    "garbled",
    "stray",
    "stray_copy",
    "collateral",
    "balance_unmoved",
)


@dataclass(frozen=True)
class Want:
    """One save of one row. The record does not hold the visit, so rows can be equal."""

    visit: str
    patient: str
    kind: str
    value: str


@dataclass
class Click:
    want: Want
    key: str
    worker: str
    meant_at: float
    at: float
    fault: str | None


@dataclass
class Item:
    """A record, and beside it what no source shows: the click that made it, and when."""

    fields: dict
    click: Click | None
    at: float

    def holds(self, want):
        fields = self.fields
        return (fields["patient"], fields["kind"], fields["value"]) == (
            want.patient,
            want.kind,
            want.value,
        )


@dataclass
class Application:
    clock: object
    random: object
    stores_keys: bool
    reuses_ids: bool
    items: dict = field(default_factory=dict)
    balances: dict = field(default_factory=dict)
    clicks: list = field(default_factory=list)
    destroyed: dict = field(default_factory=dict)
    """By id, the colleagues' records that a save took with it."""
    compensated: list = field(default_factory=list)
    last_id: int = 0

    def add(self, patient, kind, value, author, click=None):
        taken = [*self.items, *self.destroyed] if self.reuses_ids else [self.last_id]
        self.last_id = max(taken, default=0) + 1
        fields = {"patient": patient, "kind": kind, "value": value, "author": author}
        if click and self.stores_keys:
            fields["key"] = click.key
        item = self.items[self.last_id] = Item(fields, click, self.clock.now)
        return item

    def receive(self, click):
        self.clicks.append(click)
        want, fault, later = click.want, click.fault, self.clock.after
        soon = self.random.uniform(0.05, SETTLE - 0.05)

        def write(patient=want.patient, value=want.value):
            return self.add(patient, want.kind, value, "robot", click)

        def commit():
            if want.kind == "payment" and fault != "balance_unmoved":
                self.balances[want.patient] -= int(want.value)
            return write(value="" if fault == "garbled" else want.value)

        def roll_back(item):
            if want.kind == "payment":
                self.balances[want.patient] += int(want.value)
            self.items = {n: other for n, other in self.items.items() if other is not item}

        delay = {"slow": (0.05, TIMEOUT), "late": (TIMEOUT, 6), "overdue": (6, 25)}.get(fault)
        if delay:
            later(self.random.uniform(*delay), commit)
        elif fault not in ("lost", "stray"):
            item = commit()
            if fault == "late_rollback":
                later(soon, lambda: roll_back(item))
        if fault == "duplicate":
            write()
        elif fault == "late_duplicate":
            later(soon, write)
        elif fault in ("stray", "stray_copy"):
            write(patient=ELSEWHERE)
        elif fault == "collateral":
            for number, item in list(self.items.items()):
                if item.fields["patient"] == want.patient and item.fields["kind"] == "history":
                    self.destroyed[number] = self.items.pop(number)

    def rows(self, table):
        if table == "accounts":
            return {name: {"patient": name, "balance": n} for name, n in self.balances.items()}
        return {str(number): dict(item.fields) for number, item in self.items.items()}
