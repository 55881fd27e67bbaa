import asyncio
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache

import pytest
from support.releases import SECRETS, Desk, right


@pytest.fixture(scope="module", autouse=True)
def one_attempt():
    """A second attempt would only wait once more for a target that is gone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("prefect_readback.runner.section_screen._ATTEMPTS", 1)
        yield


@pytest.fixture(scope="module", autouse=True)
def secrets():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in SECRETS.items():
            patch.setenv(f"DESK_{name.upper()}", value)
        yield


@pytest.fixture(scope="session")
def new_desk(tmp_path_factory):
    """Gives a desk of some kind, as it is after three verified rows."""

    @cache
    def folder_of(kind):
        folder = tmp_path_factory.mktemp("learnt")
        with pytest.MonkeyPatch.context() as patch, kind(folder) as desk:
            patch.setenv("READBACK_HOME", str(folder / "home"))
            rows = ThreadPoolExecutor().submit(asyncio.run, desk.run(1, 2, 3)).result()
            assert desk.sent == right(1, 2, 3, **dict(kind.SENDS)), [row.message for row in rows]
        return folder

    def new(kind=Desk):
        learnt, folder = folder_of(kind), tmp_path_factory.mktemp("desk")
        for name in ("desk.db", "ledger.db"):
            shutil.copy(learnt / name, folder)
        desk = stack.enter_context(kind(folder))
        with desk.ledger() as ledger, ledger.writing() as connection:
            moved = "update marks set value = replace(value, ?, ?)"
            connection.exec_driver_sql(moved, (learnt.as_posix(), folder.as_posix()))
        return desk

    with ExitStack() as stack:
        yield new


@pytest.fixture
def desk(new_desk):
    return new_desk()
