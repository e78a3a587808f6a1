"""The member as it is built, with the places to look at. An upright one stands on its base."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from modeshift.arrays import Floats
from modeshift.diagnosis.report import Crack
from modeshift.page.axes import WIDTH, Axis, outline, round_step
from modeshift.physics.member import Member

_HALF = 13.0  # Half the thickest section, in pixels.
_LETTER = 8.5  # The widest that a letter of a label is, on average.


@dataclass(frozen=True)
class Label:
    x: float
    y: float
    text: str
    style: str
    anchor: str


class Drawing:
    """`shapes` holds a style and an SVG path for each, from the back to the front."""

    def __init__(self, member: Member) -> None:
        self._member, self.is_upright = member, member.upright
        self.height = 290 if self.is_upright else 136
        ends = (264, 24) if self.is_upright else (20, WIDTH - 20)
        self._along = Axis(0, member.length_mm, *ends, [])
        self._centre = 110 if self.is_upright else 76
        self.shapes: list[tuple[str, str]] = []
        self.labels: list[Label] = []
        self._marked: list[float] = []
        self._draw_member()
        self._draw_scale()

    def mark_crack(self, crack: Crack, label: str) -> None:
        low_mm, high_mm = crack.position_interval_mm
        self._block("interval", low_mm, high_mm, -3, 3, _HALF + 5)
        for place_mm in crack.other_positions_mm:
            self._line("crack rival", place_mm, -_HALF - 8, _HALF + 8)
        self._line("crack", crack.position_mm, -_HALF - 8, _HALF + 8)
        self._point_at(crack.position_mm, label, "bad")

    def mark_clamps(self) -> None:
        for clamp in self._member.clamps:
            self._disc("ring", clamp * self._member.length_mm, 0, 18)
            self._point_at(clamp * self._member.length_mm, "Look here", "bad")

    def mark_visitor(self, position_mm: float, label: str) -> None:
        self._disc("visitor", position_mm, self._half(position_mm) + 6, 6)
        self._point_at(position_mm, label, "harmless")

    def _draw_member(self) -> None:
        member = self._member
        for start, end, sizes in member.stretches:
            near, far = (self._scaled(sizes.section(share).height) for share in (0, 1))
            places_mm = np.array([start, end, end, start]) * member.length_mm
            self._shape("steel", places_mm, 0, [near, far, -far, -near])
        for position, is_clamp in member.held_at:
            place_mm = position * member.length_mm
            if is_clamp:
                self._block("support", place_mm, place_mm, *((0, 9) if position else (-9, 0)), 24)
            else:
                below = -self._half(place_mm) - np.array([0, 12, 12])
                self._shape("support", place_mm, [0, 7, -7], below)
        for mass in member.attached:
            self._disc("mass", mass.position_mm, 0, 7)

    def _draw_scale(self) -> None:
        length_mm, offset = self._member.length_mm, -_HALF - 17
        self._shape("rule", [0, length_mm], 0, offset)
        step_mm = round_step(length_mm / 5)
        # The last label is a long one, and needs room.
        places_mm = np.arange(0, length_mm * (0.9 if self.is_upright else 0.68), step_mm).tolist()
        for place_mm in [*places_mm, length_mm]:
            self._line("rule", place_mm, offset, offset - 5)
            text = f"{place_mm:.7g}" + " mm" * (place_mm == length_mm)
            x, y = self._xy(place_mm, 0, offset - 9)
            self._label(float(x), float(y) + (4 if self.is_upright else 10), text, "", "end")

    def _point_at(self, place_mm: float, text: str, style: str) -> None:
        """A label beside the member, moved aside by a row for each that would be in its way."""
        x, y = map(float, self._xy(place_mm, 0, _HALF + 14))
        if self.is_upright:
            inward = 16 if y < self.height / 2 else -16
            while any(abs(y - taken) < 16 for taken in self._marked):
                y += inward
            self._marked.append(y)
            self._label(x, y + 4, text, style, "start")
        else:
            row = sum(abs(x - taken) < 150 for taken in self._marked)
            self._marked.append(x)
            self._label(x, y - 16 * min(row, 2), text, style, "middle")

    def _label(self, x: float, y: float, text: str, style: str, upright_anchor: str) -> None:
        anchor, half = upright_anchor if self.is_upright else "middle", _LETTER * len(text) / 2
        if anchor == "middle":
            x = min(max(x, half + 2), WIDTH - half - 2)
        self.labels.append(Label(x, y, text, style, anchor))

    def _half(self, place_mm: float) -> float:
        position = min(place_mm / self._member.length_mm, 1.0)
        return self._scaled(self._member.section_at(position).height)

    def _scaled(self, height_mm: float) -> float:
        stretches = self._member.stretches
        tallest_mm = max(sizes.section(end).height for *_, sizes in stretches for end in (0, 1))
        return max(_HALF * height_mm / tallest_mm, 1.5) if tallest_mm else _HALF

    def _xy(self, place_mm: ArrayLike, on: ArrayLike, across: ArrayLike) -> tuple[Floats, Floats]:
        """The point that lies `on` pixels further from the root, and `across` to one side."""
        along = self._along(np.minimum(place_mm, self._member.length_mm))
        if self.is_upright:
            xs, ys = np.broadcast_arrays(np.add(self._centre, across), along - np.asarray(on))
        else:
            xs, ys = np.broadcast_arrays(along + np.asarray(on), np.subtract(self._centre, across))
        return xs, ys

    def _shape(self, style: str, places_mm: ArrayLike, on: ArrayLike, across: ArrayLike) -> None:
        self.shapes.append((style, outline(*self._xy(places_mm, on, across))))

    def _line(self, style: str, place_mm: float, start: float, end: float) -> None:
        path = outline(*self._xy(place_mm, 0, [start, end]))
        self.shapes.append((style, path.removesuffix("z")))

    def _block(
        self, style: str, near_mm: float, far_mm: float, back: float, on: float, half: float
    ) -> None:
        places_mm = [near_mm, far_mm, far_mm, near_mm]
        self._shape(style, places_mm, [back, on, on, back], [half, half, -half, -half])

    def _disc(self, style: str, place_mm: float, across: float, radius: float) -> None:
        turns = np.linspace(0, 2 * math.pi, 24, endpoint=False)
        self._shape(style, place_mm, radius * np.cos(turns), across + radius * np.sin(turns))


def wall_arcs(angle_deg: float) -> list[str]:
    """SVG paths on a circle of radius 50, of the four sides that shift the modes alike."""
    angle, paths = math.radians(angle_deg), []
    for centre in (angle, -angle, math.pi - angle, math.pi + angle):
        turns = np.linspace(centre - 0.2, centre + 0.2, 6)
        paths.append(outline(50 * np.cos(turns), 50 * np.sin(turns)).removesuffix("z"))
    return paths
