"""`readback lint`."""

from pathlib import Path

from .options import NO_DEPLOYMENT_FLAGS, NO_INPUT_FLAGS, DeploymentFlags, InputFlags, Switch


def lint(
    workflow: Path,
    /,
    *,
    where: DeploymentFlags = NO_DEPLOYMENT_FLAGS,
    given: InputFlags = NO_INPUT_FLAGS,
    json: Switch = False,
    strict: Switch = False,
) -> int:
    """Check a workflow, deployment and worklist without running them.

    Parameters
    ----------
    workflow
        The workflow file.
    json
        Print the findings, the saves and the rows as one JSON object.
    strict
        Exit 2 on warnings too.
    """
    from .lint_report import report

    return report(workflow, where, given, json=json, strict=strict)
