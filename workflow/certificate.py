"""The certificate that the regulated profile asks for, and what voids it."""

import json
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Literal, Self, TypeVar

from pydantic import AwareDatetime, Field, ValidationError

from ..core.errors import Problem, Refused
from ..core.model import Model
from ..verifiers import Source
from .deployment import Deployment
from .document import read_text
from .model import Workflow, digest_of
from .writing import write_text

_AGAIN = "Run `readback qualify` on a test system, then `readback certify`"


class Digests(Model):
    """What was proven. Addresses and credentials are left out, so that what was proven on a
    test system holds in production."""

    workflow: str
    checks: str
    sources: dict[str, str]

    @classmethod
    def of(cls, workflow: Workflow, sources: Mapping[str, Source]) -> Self:
        checks = [check.model_dump(mode="json", exclude_defaults=True) for check in workflow.checks]
        used = sorted(workflow.source_names & sources.keys())
        return cls(
            workflow=workflow.digest,
            checks=digest_of(checks),
            sources={name: digest_of(sources[name].meaning()) for name in used},
        )

    def changes_in(self, now: "Digests") -> list[str]:
        """What is no longer as it was."""
        changed = ["the workflow"] if self.workflow != now.workflow else []
        changed = ["the workflow's checks"] if self.checks != now.checks else changed
        names = sorted(self.sources.keys() | now.sources.keys())
        return changed + [
            f"the source `{name}`"
            for name in names
            if self.sources.get(name) != now.sources.get(name)
        ]


class Sealed(Model):
    """A file that says something about a workflow, and shows if it was edited.

    Its id is a digest and no signature: it catches a slip, not a forger.
    """

    workflow: str
    digests: Digests

    @property
    def id(self) -> str:
        return digest_of(self.model_dump(mode="json", by_alias=True, exclude_unset=True))[:32]

    def write(self, path: Path) -> None:
        content = self.model_dump(mode="json", by_alias=True, exclude_unset=True)
        content = {"schema": content["schema"], **content}
        write_text(path, json.dumps({**content, "id": self.id}, indent=2) + "\n")


S = TypeVar("S", bound=Sealed)


def read_current(kind: type[S], path: Path, workflow: Workflow, now: Digests) -> S:
    """A sealed file that is whole, and is about this workflow as it is now."""
    what = kind.__name__.lower()
    try:
        content = json.loads(read_text(path))
        stated = content.pop("id")
        found = kind.model_validate(content)
    except (ValueError, ValidationError, KeyError, AttributeError, TypeError, RecursionError):
        cause = f"this is no {what} that this version can read"
    else:
        if found.id != stated:
            cause = f"the {what} was edited after it was written"
        elif found.workflow != workflow.name:
            cause = f"the {what} is for the workflow `{found.workflow}`"
        elif changes := found.digests.changes_in(now):
            cause = f"the {what} is void: {' and '.join(changes)} changed since it was written"
        else:
            return found
    raise Refused(Problem(f"{cause}. {_AGAIN}", str(path)))


class Certificate(Sealed):
    schema_: Literal["readback.certificate/v1"] = Field(alias="schema")
    issued_at: AwareDatetime
    issued_by: str
    expires_at: AwareDatetime | None = None
    qualification: str
    """The id of the qualification that it rests on."""
    trials: int
    """How many damaged snapshots and near-miss identities that qualification saw caught."""
    warnings: tuple[str, ...] = ()
    """What lint and the qualification warned of."""


def certificate_path(workflow: Workflow, deployment: Deployment) -> Path:
    beside = workflow.path.with_suffix(".certificate.json")
    named = deployment.certificate
    return beside if named is None else named / beside.name if named.is_dir() else named


def current_certificate(
    workflow: Workflow, deployment: Deployment, sources: Mapping[str, Source]
) -> Certificate:
    """The certificate of this workflow with these sources, or `Refused` with why there is none."""
    path = certificate_path(workflow, deployment)
    if not path.exists():
        cause = f"the regulated profile needs a current certificate, and there is none. {_AGAIN}"
        raise Refused(Problem(cause, str(path)))
    certificate = read_current(Certificate, path, workflow, Digests.of(workflow, sources))
    if (end := certificate.expires_at) and end <= datetime.now(end.tzinfo):
        raise Refused(Problem(f"the certificate expired on {end.date()}. {_AGAIN}", str(path)))
    return certificate
