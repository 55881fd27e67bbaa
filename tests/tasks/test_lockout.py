import asyncio

import pyotp
import pytest
from prefect_readback.ledger.database import Ledger
from prefect_readback.runner import lockout
from prefect_readback.runner.lockout import Refusal, SignInFailed, unused_code

SEED = "JBSWY3DPEHPK3PXP"


@pytest.fixture
def ledgers(tmp_path):
    with (
        Ledger.open(f"sqlite:///{tmp_path}/real.db") as real,
        Ledger.open(f"sqlite:///{tmp_path}/scratch.db") as scratch,
    ):
        yield real, scratch


class Clock:
    """Stands in for the modules `time` and `asyncio`."""

    now = 3000.0
    to_thread = staticmethod(asyncio.to_thread)

    def time(self):
        return self.now

    async def sleep(self, seconds):
        self.now += seconds
        await asyncio.sleep(0)


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(lockout, "time", clock := Clock())
    monkeypatch.setattr(lockout, "asyncio", clock)
    return clock


def code_at(moment):
    return pyotp.TOTP(SEED).generate_otp(moment // 30)


async def test_no_code_is_given_twice_whatever_the_ledger_or_the_spelling(ledgers, clock):
    real, scratch = ledgers
    asked = [
        (real, SEED),
        (scratch, "jbsw y3dp ehpk 3pxp"),
        (real, f"otpauth://totp/a?secret={SEED}"),
    ]
    codes = [await unused_code(ledger, seed, "it") for ledger, seed in asked]
    assert codes == [code_at(3000), code_at(3030), code_at(3060)]


async def test_a_short_seed_brings_no_warning(ledgers, clock, recwarn):
    await unused_code(ledgers[0], "JBSWY3DPEHPK3PXP", "it")
    assert [str(found.message) for found in recwarn if "OTP" in str(found.message)] == []


async def test_a_machine_whose_clock_is_behind_waits(ledgers, clock, monkeypatch, tmp_path):
    first = await unused_code(ledgers[0], SEED, "it")
    monkeypatch.setenv("READBACK_HOME", str(tmp_path / "another-machine"))
    clock.now -= 30
    assert (first, await unused_code(ledgers[0], SEED, "it")) == (code_at(3000), code_at(3030))


async def test_a_code_that_is_about_to_expire_is_passed_over(ledgers, clock):
    clock.now = 3029.5
    assert await unused_code(ledgers[0], SEED, "it") == code_at(3030)


@pytest.mark.parametrize("seed", ["hunter-1!", f"otpauth://hotp/a?secret={SEED}"])
async def test_a_bad_seed_is_named_and_not_quoted(ledgers, seed):
    with pytest.raises(
        SignInFailed, match=r"^The secret otp is not the seed of a time-based code\.$"
    ):
        await unused_code(ledgers[0], seed, "The secret otp")


def test_a_refusal_reaches_other_ledgers_and_other_machines(ledgers, readback_home, monkeypatch):
    real, scratch = ledgers
    Refusal(real, "clinic").note(["hunter2"])

    assert Refusal(scratch, "clinic").is_of(["hunter2"])
    assert not Refusal(scratch, "clinic").is_of(["hunter3"])
    assert not Refusal(real, "bank").is_of(["hunter2"])
    (noted,) = (readback_home / "sign-in").iterdir()
    assert "hunter2" not in noted.read_text() and noted.stat().st_mode & 0o077 == 0

    monkeypatch.setenv("READBACK_HOME", str(noted / "no home at all"))
    assert Refusal(real, "clinic").is_of(["hunter2"])
    Refusal(real, "clinic").forget()
    assert not Refusal(real, "clinic").is_of(["hunter2"])
