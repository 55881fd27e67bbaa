"""What can be said of a workflow and its deployment without running them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from ..core.checks import Check
from ..core.errors import Problem, Refused
from ..core.profiles import Profile
from ..core.steps import Step, Target, names_used, walk
from ..verifiers import Source
from .admission import objections
from .deployment import BlockRef, Deployment
from .describing import compared_fields
from .document import Place
from .lint_requests import request_warnings
from .model import Workflow
from .rules import compared_inputs, is_protected, placed, with_lookups

Level = Literal["error", "warning", "info"]

SAVE_WORDS = re.compile(
    r"(?i)(?<![a-z])(save|submit|post|send|create|update|delete|remove|confirm|approve|apply|pay|"
    r"register|finish|finali[sz]e|book|place order|commit|publish|record|upload|transfer|sign off|"
    r"speichern|senden|enregistrer|valider|guardar|enviar|salva|opslaan)(?![a-z])"
)
_ONLY_READS = re.compile(r"(?i)search|filter|^(find|view|preview|show|open|new)\b")


@dataclass(frozen=True)
class LintFinding:
    level: Level
    code: str
    problem: Problem

    def to_json(self) -> dict[str, str | int | None]:
        place = {"file": self.problem.file, "line": self.problem.line}
        return {"level": self.level, "code": self.code, "message": self.problem.message, **place}


def findings_of(level: Level, code: str, problems: Iterable[Problem]) -> list[LintFinding]:
    return [LintFinding(level, code, problem) for problem in problems]


def lint(workflow: Workflow, deployment: Deployment | None) -> list[LintFinding]:
    """Errors are what `run` would refuse. A missing certificate is only a warning, since
    `certify` asks for a clean lint."""
    sources = deployment.loaded_sources if deployment else {}
    if deployment and deployment.app is None and deployment.profile is Profile.STANDARD:
        # A file with sources alone leaves the application, and perhaps the profile, to flags.
        deployment = deployment.model_copy(update={"profile": Profile.DEMO})
    found = [
        LintFinding(level, code, workflow.origin.problem(place, message))
        for level, code, place, message in _about_steps(workflow, deployment, sources)
    ]
    found += [LintFinding("warning", *each) for each in request_warnings(workflow, deployment)]
    if deployment is not None:
        judged = workflow if deployment.app else workflow.model_copy(update={"sign_in": ()})
        refusals = objections(judged, deployment, sources, approve_unverified=True)
        found += findings_of("error", "refused", refusals)
        found += _about_deployment(workflow, deployment, sources)
    return sorted(
        found, key=lambda f: (f.problem.file != workflow.origin.name, f.problem.line or 0)
    )


StepFinding = tuple[Level, str, Place, str]


def _about_steps(
    workflow: Workflow, deployment: Deployment | None, sources: Mapping[str, Source]
) -> Iterator[StepFinding]:
    for place, step in placed(workflow.steps):
        if step.save:
            yield from _about_save(workflow, step, place, deployment, sources)
        elif _looks_like_a_save(step):
            message = (
                f"`{step.describe()}` looks like a save and is not marked as one. If it writes, "
                "a retry could repeat it and nothing checks it: make it a `save`"
            )
            yield "warning", "unmarked-save", place, message
    yield from _identities_that_were_typed(workflow)
    if not workflow.saves:
        yield "warning", "no-save", ("steps",), "no step is a `save`, so nothing is verified"
    if workflow.sign_in and not workflow.signed_in:
        message = "without `signed_in`, a session that has ended is not noticed before a step fails"
        yield "warning", "no-signed-in", ("sign_in",), message
    pixels = workflow.pixels
    if workflow.surface == "pixels" and not (
        pixels.id_patterns or pixels.known_ids or pixels.clipboard
    ):
        message = (
            "OCR cannot tell AO1234 from A01234, so two records with one name and such ids "
            "would pass for each other. Give `pixels` an `id_patterns`, `known_ids` or `clipboard`"
        )
        yield "warning", "look-alike-ids", ("surface",), message
    once_per = set(workflow.once_per_names)
    whose = names_used([step.save.identity for step in workflow.saves if step.save])
    if len(once_per) > 1 and (entered := workflow.inputs.keys() - whose) and entered <= once_per:
        message = (
            "`once_per` has all that is entered, so a row that is corrected after its save "
            "counts as a new job. If there is a reference or a visit number, use that alone"
        )
        yield "warning", "once-per-is-all", ("once_per",), message
    used = names_used([workflow.steps, workflow.drafts]) | set(workflow.once_per_names)
    used |= {name for source in sources.values() for name in source.names()}
    if any(step.call for step in walk(workflow.steps)):
        used |= workflow.columns.keys()  # the function is given them all
    for name in sorted(workflow.columns.keys() - used):
        yield "warning", "unused-input", ("inputs", name), f"nothing uses the input `{name}`"
    for name in sorted(workflow.not_compared.keys() - compared_inputs(workflow)):
        message = f"${name} is not compared: {workflow.not_compared[name]}"
        yield "info", "not-compared", ("not_compared", name), message


def _identities_that_were_typed(workflow: Workflow) -> Iterator[StepFinding]:
    """A field shows what was typed into it, whichever record the page is for."""

    def field(target: Target) -> tuple[object, ...]:
        return target.by, getattr(target, target.by or "css"), target.name, target.frame

    entered: set[tuple[object, ...]] = set()
    for place, step in placed(workflow.steps):
        if step.open and not step.when:
            entered.clear()
        if target := step.fill or step.select or step.pick:
            entered.add(field(target))
        for at, check in enumerate(step.save.identity if step.save else ()):
            if check.by and field(check) in entered:
                message = (
                    f"an identity check of `{step.id}` reads {check.describe()}, which the "
                    "workflow itself filled, so it would pass on any record's page. Check "
                    "something that the application shows, such as a heading"
                )
                yield "warning", "identity-is-typed", (*place, "save", "identity", at), message


def _looks_like_a_save(step: Step) -> bool:
    click = step.click or step.double_click
    if click is None:
        return False
    # A link named "Record" or "Update" nearly always leads to a form.
    words = click.button or click.name or click.text or click.css or click.test_id or ""
    if click.link and click.dialog and click.dialog.accept:
        words = click.link
    return bool(SAVE_WORDS.search(words)) and not _ONLY_READS.search(words)


def _about_save(
    workflow: Workflow,
    step: Step,
    place: Place,
    deployment: Deployment | None,
    sources: Mapping[str, Source],
) -> Iterator[StepFinding]:
    save, name = step.save, f"the save `{step.id}`"
    assert save is not None
    # Under the stricter profiles these are errors, which admission reports.
    lenient = deployment is None or deployment.profile is Profile.DEMO
    if lenient and not save.identity:
        yield "warning", "no-identity", place, f"{name} has no `identity` check"
    if lenient and not save.verify:
        message = f"{name} has no check (`verify`). `readback scaffold-verifier` drafts one"
        yield "warning", "no-check", place, message
    once_per = set(workflow.once_per_names)
    if any(check.creates for check in save.verify) and not is_protected(workflow, save.verify):
        message = (
            f"{name} cannot tell that its record is already there: a row that was entered by "
            "hand, or under a lost ledger, would be entered again. Add `already`, or compare "
            f"{', '.join(f'${n}' for n in workflow.once_per_names)}"
        )
        yield "warning", "no-already", (*place, "save", "verify"), message
    # A `where` that is narrowed by a reference also holds `once_per`, and rightly so.
    whose = with_lookups(workflow, names_used(save.identity))
    scopes = [with_lookups(workflow, names_used(c.where)) for c in save.verify if not c.deletes]
    repeats = [
        once_per == scope & workflow.inputs.keys() or once_per <= scope & whose for scope in scopes
    ]
    if once_per and repeats and all(repeats) and not _is_new(step):
        message = (
            f"`once_per` only repeats the `where` of {name}, so each record gets this save once "
            "and never again: next month's would be skipped. Add a period or a reference"
        )
        yield "warning", "once-per-is-scope", ("once_per",), message
    for at, check in enumerate(save.verify):
        here = (*place, "save", "verify", at)
        telling = with_lookups(workflow, names_used([check.where, check.already]))
        if check.already and not names_used(check.already) and not once_per <= telling:
            message = (
                f"the `already` of {name} uses no input, so any older record like it would have "
                "a new row SKIPPED"
            )
            yield "warning", "already-is-fixed", (*here, "already"), message
        source = sources.get(check.source)
        if source and source.strength.is_the_screen:
            message = (
                f"{name} has a check on the same screen that typed the record. It never gives "
                "more than COMPLETED_UNVERIFIED"
            )
            yield "warning", "same-screen", here, message
        elif lenient and deployment and check.source not in deployment.sources:
            message = f"the deployment has no source `{check.source}`, so {name} stays unverified"
            yield "warning", "no-source", here, message


def _is_new(step: Step) -> bool:
    return bool(step.save and any(identity.new_record for identity in step.save.identity))


def _about_deployment(
    workflow: Workflow, deployment: Deployment, sources: Mapping[str, Source]
) -> Iterator[LintFinding]:
    def finding(level: Level, code: str, place: Place, message: str) -> LintFinding:
        return LintFinding(level, code, deployment.origin.problem(place, message))

    for name in sorted(workflow.source_names & deployment.sources.keys()):
        source, place = deployment.sources[name], deployment.place_of(name)
        if isinstance(source, BlockRef):
            message = f"`{name}` is the block {source.block}, which `readback doctor` checks"
            yield finding("info", "block", place, message)
            continue
        checks = [check for check in workflow.checks if check.source == name]
        for sentence in source.blind_spots() if checks else ():
            yield finding("warning", "blind-spot", place, f"`{name}`: {sentence}")
        for sentence in source.cautions():
            yield finding("warning", "post-read", place, f"`{name}`: {sentence}")
        for sentence in source.mistakes(sorted({f for c in checks for f in _fields_read(c)})):
            yield finding("error", "source", place, f"`{name}`: {sentence}")
    if deployment.app is None:
        message = "there is no `app`, so a run needs --app-name and --app-url"
        secrets = ", ".join(sorted(workflow.secret_names))
        message += f", and `app.secrets` for {secrets}" if secrets else ""
        yield finding("warning", "no-app", (), message)
    if deployment.profile is Profile.REGULATED and workflow.source_names <= sources.keys():
        from .certificate import current_certificate

        try:
            current_certificate(workflow, deployment, sources)
        except Refused as refusal:
            yield from findings_of("warning", "certificate", refusal.problems)


def _fields_read(check: Check) -> list[str]:
    compared = [field for field, _ in compared_fields(check)]
    return [*compared, *check.written_by, *(check.already or ()), *check.keep.values()]
