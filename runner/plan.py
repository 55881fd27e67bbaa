"""Everything that a run is given. It holds record values, so it is never a flow's parameter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeVar

from ..core.errors import Refused
from ..core.outcomes import Outcome, heaviest
from ..core.shapes import Shape
from ..core.templates import Values
from ..ledger.database import Ledger
from ..ledger.entries import Entry, SaveOrigin
from ..review.pause import PauseListener
from ..save.context import Observer
from ..save.results import RowResult
from ..verifiers import ReadContext, Source
from ..workflow.admission import admit
from ..workflow.deployment import Deployment, load_deployment
from ..workflow.load import load_workflow
from ..workflow.model import Workflow
from ..worklist.load import Job, Worklist
from .app_secrets import guard_storage_state
from .edits import shapes_for
from .failures import require_trace_folder
from .from_blocks import resolve_deployment, secret_block
from .section_screen import AtGate

T = TypeVar("T")
OnHalt = Literal["pause", "review", "exit"]


class Listener(PauseListener):
    """Is told how a run is going. This one stays silent."""

    def row_done(self, result: RowResult) -> None:
        """A row has ended. After a review, the same row may end again."""


@dataclass(repr=False)
class Plan:
    workflow: Workflow
    deployment: Deployment
    jobs: Sequence[Job]
    worklist: Worklist | None = None
    overrides: Mapping[str, str] = field(default_factory=dict)
    """The arguments beside the path with which the deployment was loaded."""
    on_halt: OnHalt = "exit"
    approve_unverified: bool = False
    dry_run: bool = False
    rehearsal: bool = False
    """A run on a test system to qualify the workflow, which has no certificate yet."""
    sessions: int = 1
    stop_after: int = 5
    retry_sign_in: bool = False
    new_jobs: bool = False
    new_ledger: bool = False
    out: Path | None = None
    trace: Path | None = None
    """The folder for the traces of rows that fail."""
    ledger_id: str | None = None
    """The ledger that a deployed run is tied to."""
    takes_up: Entry | None = None
    """The save for whose sake this run is made, after a review."""
    listener: Listener = field(default_factory=Listener)
    observe: Observer | None = None
    at_gate: AtGate | None = None

    @property
    def sources(self) -> dict[str, Source]:
        return self.deployment.loaded_sources

    @property
    def origin(self) -> SaveOrigin:
        """What the ledger keeps with each save, so that `plan_for` can take the row up again."""
        first = self.takes_up and self.takes_up.origin
        return SaveOrigin(
            str(self.workflow.path),
            self.deployment.path and str(self.deployment.path),
            str(self.worklist.path) if self.worklist else first and first.worklist,
            overrides=dict(self.overrides),
            approve_unverified=self.approve_unverified,
            profile=self.deployment.profile,
            show_values=self.deployment.review.show_values,
            second_person=self.deployment.review.second_person,
        )

    async def admit(self) -> None:
        """Load the blocks that the deployment names, and refuse whatever cannot run."""
        self.deployment = await resolve_deployment(self.deployment)
        app = self.deployment.require_app()
        if not self.workflow.saves:
            raise Refused(f"{self.workflow.path}: no step is a `save`, so nothing can be verified.")
        admit(
            self.workflow,
            self.deployment,
            self.sources,
            approve_unverified=self.approve_unverified,
            rehearsal=self.rehearsal or self.dry_run,
        )
        await app.require_secrets(self.workflow.secret_names, secret_block)
        guard_storage_state(app, self.deployment.profile, self.listener.announce)
        for name in self.workflow.source_names & self.sources.keys():
            reader = self.sources[name].reader(ReadContext())
            reader.check_credentials()
            await reader.aclose()
        if self.trace:
            require_trace_folder(self.trace)
        if self.out and self.worklist:
            self.worklist.check_out(self.out)

    def shapes_in(self, ledger: Ledger, *, remember: bool) -> list[Shape]:
        """How the ledger knows the saves. Raises `Refused` if an edit has put that in doubt."""
        workflow, app, entry = self.workflow, self.deployment.require_app(), self.takes_up
        shapes = shapes_for(
            ledger,
            workflow,
            app,
            self.jobs,
            new_jobs=self.new_jobs,
            deployment_file=self.origin.deployment,
            remember=remember,
        )
        intents = (s.intent(workflow.once_per_names, j.values) for s in shapes for j in self.jobs)
        if entry and all(intent.digest != entry.intent for intent in intents):
            raise Refused(
                f"{workflow.path} or its deployment no longer describes this save: a name, an id "
                "or `once_per` has changed. Running it would enter the row as a new one."
            )
        return shapes


def deployment_for(entry: Entry, path: Path | None = None) -> Deployment:
    """The deployment that a save was run with, as its file is now.

    Without the file, an empty one: reads then go by the sources that the ledger noted.
    """
    if path is None and (noted := entry.origin.deployment):
        path = Path(noted)
        if not path.exists():
            return load_deployment(None)
    return load_deployment(path, **entry.origin.overrides)


def plan_for(entry: Entry, ledger: Ledger, deployment: Deployment | None = None) -> Plan:
    """A plan for the one row that a save belongs to, from the ledger alone."""
    origin, values = entry.origin, entry.values
    if not origin.workflow or values is None:
        raise Refused("This save cannot be taken up from the ledger. Run its row again.")
    workflow = load_workflow(Path(origin.workflow))
    deployment = deployment or deployment_for(entry)
    return Plan(
        workflow,
        deployment,
        [Job(origin.row or 1, origin.line, _renamed(values, workflow))],
        overrides=origin.overrides,
        approve_unverified=origin.approve_unverified,
        ledger_id=ledger.id,
        takes_up=entry,
    )


def _renamed(values: Values, workflow: Workflow) -> Values:
    """A row's stored values, under the names that its inputs have now."""
    names = {old: name for name, spec in workflow.inputs.items() for old in spec.was}

    def part(stored: Mapping[str, T]) -> dict[str, T]:
        split = ((key.partition("."), item) for key, item in stored.items())
        return {names.get(name, name) + dot + rest: item for (name, dot, rest), item in split}

    return Values(part(values.text), part(values.screen), part(values.types), part(values.groups))


@dataclass(frozen=True, repr=False)
class RunReport:
    rows: Sequence[RowResult]
    flow_run_id: str | None = None
    results_unwritten: bool = False

    @property
    def outcome(self) -> Outcome:
        return heaviest(row.outcome for row in self.rows)

    @property
    def exit_code(self) -> int:
        """A dry run is asked only whether the rows would get to their save."""
        rows = [row for row in self.rows if row.reason != "dry_run"]
        return heaviest(row.outcome for row in rows).exit_code or int(self.results_unwritten)

    @property
    def halts(self) -> list[str]:
        return [halt for row in self.rows for halt in row.halts]

    def counts(self) -> dict[Outcome, int]:
        outcomes = [row.outcome for row in self.rows]
        return {outcome: count for outcome in Outcome if (count := outcomes.count(outcome))}

    def summary(self) -> str:
        counts = [f"{count} {outcome}" for outcome, count in self.counts().items()]
        return ", ".join(counts) or "no rows"
