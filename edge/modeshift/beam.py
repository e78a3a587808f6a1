"""A beam as the user describes it: a member, the sensor on it, and the limits it is held to."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar, get_args

import msgspec
from msgspec import Meta, Struct

from modeshift.errors import ConfigError
from modeshift.physics.member import MaterialName, Member, Millimetres, Model, Supports

T = TypeVar("T")

# A name becomes one MQTT topic level and one file name, so it holds no wildcard or separator.
Name = Annotated[str, Meta(pattern=r"\A\w[\w.-]{0,63}\Z")]
Text = Annotated[str, Meta(pattern=r"\A[^\x00]+\Z")]
Input = Literal["frequencies", "samples"]

_CHOICES = {"material": MaterialName, "supports": Supports, "input": Input, "model": Model}


class SensorSettings(Struct, frozen=True):
    port: Text | None = None
    baud: Annotated[int, Meta(ge=300, le=12_000_000)] = 115200
    input: Input = "frequencies"
    sample_rate_hz: Annotated[float, Meta(ge=1, le=1e6)] | None = None
    tap_s: Annotated[float, Meta(ge=1, le=120)] | None = None
    """Seconds recorded after a tap; by default as many as the member's lowest mode needs."""
    ambient_every_s: Annotated[float, Meta(ge=0, le=1e7)] = 3600.0
    """Seconds between analyses of ambient vibration; 0 turns them off."""
    silent_after_s: Annotated[float, Meta(gt=0, le=1e8)] = 7500.0
    """Seconds without a verdict after which the beam counts as silent."""
    rfs_noise: Annotated[float, Meta(ge=1e-6, le=0.01)] = 1e-4
    """Scatter of one reading, assumed where the baseline is too short to measure it."""


class Limits(Struct, frozen=True):
    """What sets the critical size of a crack: the size itself, or a stress and a toughness."""

    critical_depth_mm: Millimetres | None = None
    critical_arc_mm: Millimetres | None = None
    stress_mpa: Annotated[float, Meta(gt=0, le=1e4)] | None = None
    """Bending stress at the surface of the intact section."""
    toughness_mpa_sqrt_m: Annotated[float, Meta(gt=0, le=1e3)] | None = None

    def __post_init__(self) -> None:
        if (self.stress_mpa is None) != (self.toughness_mpa_sqrt_m is None):
            raise ValueError("`stress_mpa` and `toughness_mpa_sqrt_m` go together")


class _Identity(Struct):
    name: Name = "beam"
    bundle: Text | None = None


@dataclass(frozen=True, init=False)
class Beam:
    """Takes the keys of a `[[beam]]` table. Raises ConfigError for one unknown or impossible."""

    name: str
    member: Member
    sensor: SensorSettings
    limits: Limits
    bundle: str | None

    def __init__(self, **keys: Any) -> None:
        for key in _CHOICES:
            if isinstance(keys.get(key), str):
                keys[key] = keys[key].lower()

        def take(part: type[T], names: tuple[str, ...]) -> T:
            return validated({key: keys.pop(key) for key in names if key in keys}, part)

        identity = take(_Identity, _Identity.__struct_fields__)
        self.__dict__.update(
            name=identity.name,
            bundle=identity.bundle,
            sensor=take(SensorSettings, SensorSettings.__struct_fields__),
            limits=take(Limits, Limits.__struct_fields__),
            member=validated(keys, Member),
        )

    def with_member(self, member: Member) -> "Beam":
        beam = copy(self)
        beam.__dict__.update(member=member)
        return beam


def validated(keys: Mapping[str, Any], kind: type[T], **options: Any) -> T:
    """`keys` as a `kind`, or a ConfigError in plain words. NumPy's numbers count as numbers."""
    try:
        return msgspec.convert(msgspec.to_builtins(keys, enc_hook=_plain), kind, **options)
    except (TypeError, RecursionError, msgspec.ValidationError) as error:
        raise ConfigError(_in_plain_words(str(error))) from error


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _in_plain_words(message: str) -> str:
    cause, at, place = message.replace("$.", "").partition(" - at ")
    key = place.strip("`").rpartition(".")[2]
    if key in _CHOICES:
        cause = f"Expected one of {', '.join(get_args(_CHOICES[key]))}"
    elif "regex" in cause and key in ("name", "gateway", "client_id"):
        cause = "Expected 1 to 64 letters, digits, `_`, `.` and `-`, the first not `.` or `-`"
    elif "regex" in cause:
        cause = "Expected some text"
    return cause + at + place
