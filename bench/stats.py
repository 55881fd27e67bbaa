"""Rates with their uncertainty."""

from dataclasses import dataclass
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Rate:
    """`count` of `total`, with Wilson's 95% interval, which stays honest at 0 and at all."""

    count: int
    total: int

    @property
    def share(self) -> float | None:
        return self.count / self.total if self.total else None

    @property
    def interval(self) -> tuple[float, float]:
        if not self.total:
            return 0.0, 1.0
        centre = self.count + _Z**2 / 2
        spread = _Z * (self.count * (self.total - self.count) / self.total + _Z**2 / 4) ** 0.5
        low, high = ((centre + side) / (self.total + _Z**2) for side in (-spread, spread))
        return (low if self.count else 0.0), (high if self.count < self.total else 1.0)

    def to_json(self) -> dict[str, object]:
        return {
            "count": self.count,
            "total": self.total,
            "rate": None if self.share is None else round(self.share, 6),
            "interval": [round(bound, 6) for bound in self.interval],
        }

    def text(self, decimals: int = 0) -> str:
        """For example "3 of 30, 10% (3–26%)"."""
        if self.share is None:
            return "0 of 0"
        share, low, high = (f"{100 * x:.{decimals}f}" for x in (self.share, *self.interval))
        return f"{self.count:,} of {self.total:,}, {share}% ({low}–{high}%)"
