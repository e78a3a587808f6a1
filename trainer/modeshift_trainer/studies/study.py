"""What every study is given."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from modeshift_trainer.members import PAPER_BEAM
from modeshift_trainer.variability import scaled_count

MM = PAPER_BEAM.length_mm
"""Errors over the length are quoted as millimetres of this beam."""

REPEATS = 3
"""Seeds behind each comparison of networks, whose differences can be as small as their luck."""


@dataclass(frozen=True)
class Study:
    folder: Path
    seed: int
    effort: float
    log: Callable[[str], None]

    def rng(self) -> np.random.Generator:
        """A stream other than those that train and gate a bundle."""
        return np.random.default_rng([self.seed, 2])

    def scaled(self, usual: int) -> int:
        """A number of scenarios or steps."""
        return scaled_count(usual, self.effort)


def with_range(values: list[float]) -> str:
    return f"{np.mean(values):.2f} ({min(values):.2f} to {max(values):.2f})"
