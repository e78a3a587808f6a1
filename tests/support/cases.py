"""The validation tables in tests/data, as beams and frequencies."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from modeshift.beam import Beam
from modeshift.physics.member import Member

DATA = Path(__file__).parents[1] / "data"
PAPER_BEAM = Member(length_mm=1000, width_mm=50, thickness_mm=5, material="steel")


@dataclass(frozen=True)
class SolidCase:
    group: str
    beam: Member
    clamp_depth_mm: float
    cracks: list[tuple[float, float]]
    healthy_hz: np.ndarray
    damaged_hz: np.ndarray

    @property
    def rfs(self):
        return 1 - self.damaged_hz / self.healthy_hz


def rows(name):
    with (DATA / name).open(newline="") as file:
        return list(csv.DictReader(file))


def numbers(cell):
    return np.array(cell.split(), dtype=float)


def solid_cases(*groups):
    """Cases from 3-D elasticity, of the named groups or of all."""
    keys = ("length_mm", "width_mm", "thickness_mm", "e_gpa", "density", "poisson")
    return [
        SolidCase(
            row["group"],
            Member(
                supports=row["supports"],
                material="aluminium" if float(row["density"]) < 3000 else "steel",
                **{key: float(row[key]) for key in keys},
            ),
            float(row["clamp_depth_mm"]),
            [
                (float(row[f"crack{n}_mm"]), float(row[f"depth{n}_mm"]))
                for n in ("", "2")
                if row[f"crack{n}_mm"]
            ],
            numbers(row["healthy_hz"]),
            numbers(row["damaged_hz"]),
        )
        for row in rows("solid_cases.csv")
        if not groups or row["group"] in groups
    ]


def table5():
    """(position_mm, rfs) of each column of the LCNR paper's Table 5."""
    return [
        (float(row["crack_mm"]), np.array([float(row[f"rfs{n}"]) for n in range(1, 9)]))
        for row in rows("paper_table5.csv")
    ]


@dataclass(frozen=True)
class MemberCase:
    """Frequencies are (2, 8): the main plane's, then the side plane's."""

    group: str
    beam: Beam
    truth: dict
    healthy_hz: np.ndarray
    damaged_hz: np.ndarray


def member_cases(*groups):
    """Real members by 3-D elasticity, of the named groups. A saw cut's width is configured."""

    def planes(case, state):
        lists = case[f"{state}_hz"], case[f"{state}_side_hz"]
        return np.array([hertz + [np.nan] * (8 - len(hertz)) for hertz in lists])

    return [
        MemberCase(
            case["group"],
            Beam(**case["beam"], cut_width_mm=case["truth"].get("slot_mm", 0.0)),
            case["truth"],
            planes(case, "healthy"),
            planes(case, "damaged"),
        )
        for case in map(json.loads, (DATA / "member_cases.jsonl").read_text().splitlines())
        if case["group"] in groups
    ]
