"""Whether a workflow may run in a deployment: the rules of the profiles."""

from collections.abc import Iterator, Mapping

from ..browser.pixels import require_extra
from ..core.checks import DEFAULT_SOURCE
from ..core.errors import Problem, Refused
from ..core.profiles import Profile, Strength
from ..core.steps import Step
from ..core.templates import names_in
from ..verifiers import Source
from .deployment import Deployment
from .document import Place
from .model import Workflow
from .rules import KEY, placed
from .validation import nearest


def admit(
    workflow: Workflow,
    deployment: Deployment,
    sources: Mapping[str, Source],
    *,
    approve_unverified: bool,
    rehearsal: bool = False,
) -> None:
    """Raise `Refused` unless the run may start. A `rehearsal` needs no certificate."""
    problems = objections(workflow, deployment, sources, approve_unverified=approve_unverified)
    if problems:
        raise Refused(problems)
    if workflow.surface == "pixels":
        require_extra()
    if deployment.profile is Profile.REGULATED and not rehearsal:
        from .certificate import current_certificate

        current_certificate(workflow, deployment, sources)


def objections(
    workflow: Workflow,
    deployment: Deployment,
    sources: Mapping[str, Source],
    *,
    approve_unverified: bool,
) -> list[Problem]:
    """All that stands against a run, but the certificate.

    A source of the deployment that is not in `sources` is a block that was not loaded, and is
    given the benefit of the doubt.
    """
    found = [
        *_unknown_secrets(workflow, deployment),
        *_unknown_names(workflow, deployment, sources),
    ]
    is_blind = workflow.surface == "pixels" and not workflow.pixels.tells_look_alike_ids_apart
    if is_blind and workflow.saves and deployment.profile is Profile.REGULATED:
        cause = (
            "OCR cannot tell AO1234 from A01234, so the regulated profile needs a proof of the id. "
            "Give `pixels` an `id_patterns`, `known_ids` or `clipboard`"
        )
        found.append((("surface",), cause))
    if ids := workflow.pixels.known_ids:
        if ids.source not in {*deployment.sources, *sources}:
            found.append((("pixels", "known_ids"), _no_source(ids.source, deployment)))
        elif ids.source in sources and sources[ids.source].names():
            found.append((("pixels", "known_ids"), "a source of all ids cannot use an input"))
    for place, step in placed(workflow.steps):
        name = step.lookup and step.lookup.source
        if name and name not in {*deployment.sources, *sources}:
            found.append((place, _no_source(name, deployment)))
        if step.call and deployment.profile is Profile.REGULATED:
            cause = "`call` runs code that could write unseen, which the regulated profile refuses"
            found.append((place, cause))
        if step.save and not step.save.identity and deployment.profile is not Profile.DEMO:
            cause = (
                f"the save `{step.id}` has no `identity` check, which the {deployment.profile} "
                'profile requires. Add one, such as {css: "#banner", shows: [$mrn]}'
            )
            found.append((place, cause))
        if step.save and (lack := lack_of_proof(step, deployment, sources)):
            if deployment.profile is not Profile.DEMO:
                advice = (
                    f"The {deployment.profile} profile refuses it; only `--profile demo "
                    "--approve-unverified-writes` saves without proof"
                )
                found.append((place, f"{lack}. {advice}"))
            elif not approve_unverified:
                found.append((place, f"{lack}. To save anyway, give --approve-unverified-writes"))
    return list(dict.fromkeys(workflow.origin.problem(place, cause) for place, cause in found))


def lack_of_proof(step: Step, deployment: Deployment, sources: Mapping[str, Source]) -> str | None:
    """Why a save could never be VERIFIED under the deployment's profile."""
    names = [check.source for check in step.save.verify] if step.save else []
    if not names:
        return f"the save `{step.id}` has no check (`verify`), so nothing would prove it"
    for name in names:
        if name not in {*deployment.sources, *sources}:
            return f"the save `{step.id}` cannot be verified: {_no_source(name, deployment)}"
    best = max(sources[name].strength if name in sources else Strength.RECORD for name in names)
    if best.is_the_screen:
        return f"the save `{step.id}` is checked only on the same screen, which proves nothing"
    if not deployment.profile.takes_as_proof(best):
        return f"the save `{step.id}` is checked in a {best}, and not in the record itself"
    return None


def _no_source(name: str, deployment: Deployment) -> str:
    if name == DEFAULT_SOURCE:
        return (
            "the deployment has no source under `effects` (add one, or give --effects-kind and "
            "--effects-base-url)"
        )
    return f"the deployment has no source `{name}`.{nearest(name, deployment.sources)}".rstrip(".")


def _unknown_secrets(workflow: Workflow, deployment: Deployment) -> Iterator[tuple[Place, str]]:
    app = deployment.app
    if app and app.block:
        return
    known = app.secrets if app else {}
    for place, step in (*placed(workflow.sign_in, ("sign_in",)), *placed(workflow.steps)):
        name = step.fill and (step.fill.secret or step.fill.totp)
        if name and name not in known:
            advice = f"Add `{name}: {{env: VARIABLE}}` under `app.secrets`.{nearest(name, known)}"
            yield place, f"the deployment has no secret `{name}`. {advice}"


def _unknown_names(
    workflow: Workflow, deployment: Deployment, sources: Mapping[str, Source]
) -> Iterator[tuple[Place, str]]:
    """A source's query is filled with the values that a job has when it is read."""
    known = {name for name, spec in workflow.inputs.items() if not spec.columns} | {KEY}
    for place, step in placed(workflow.steps):
        checks = step.save.verify if step.save else ()
        in_loop = set(workflow.columns) if len(place) > 2 else set()
        for reader in (*checks, *filter(None, [step.lookup])):
            source, action = sources.get(reader.source), deployment.compensate.get(reader.source)
            used = set(source.names() if source else ())
            used |= names_in(action.url) - {"id"} if action and checks else set()
            for name in sorted(used - known - in_loop):
                advice = nearest(name, sorted(known - {KEY}), prefix="$")
                cause = f"the source `{reader.source}` uses ${name}, which has no value here."
                yield place, cause + advice
        known |= {name for check in checks for name in check.keep}
        known |= set(step.lookup.keep if step.lookup else [step.read.as_] if step.read else ())
        known |= {step.download.as_} if step.download else set()
