"""What a run fetches from Prefect blocks. Most runs name none, and start sooner without them."""

from ..workflow.deployment import Deployment


async def secret_block(name: str) -> str:
    from ..blocks import sources

    return await sources.secret_block(name)


async def resolve_deployment(deployment: Deployment) -> Deployment:
    if not deployment.names_blocks:
        return deployment
    from ..blocks import sources

    return await sources.resolve_deployment(deployment)
