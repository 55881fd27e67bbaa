"""How strong a check is, and what each profile accepts."""

from enum import IntEnum, StrEnum


class Strength(IntEnum):
    """How far a source is from the screen that typed the record."""

    SAME_SCREEN = 1
    SEPARATE_SESSION = 2
    RECORD = 3

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


class Profile(StrEnum):
    DEMO = "demo"
    STANDARD = "standard"
    REGULATED = "regulated"

    @property
    def weakest_proof(self) -> Strength:
        """The weakest check that can make a save VERIFIED."""
        return Strength.RECORD if self is Profile.REGULATED else Strength.SEPARATE_SESSION
