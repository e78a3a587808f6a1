"""The TOML configuration file."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict

from modeshift.beam import Beam, Name, Text, validated
from modeshift.errors import ConfigError, InputError

MAX_BYTES = 1_000_000

MqttVersion = Literal["5", "3.1.1"]


class MqttConfig(Struct, frozen=True, forbid_unknown_fields=True):
    host: Text = "127.0.0.1"
    port: Annotated[int, Meta(ge=1, le=65535)] = 1883
    gateway: Name | None = None
    """This node's name on the broker."""
    client_id: Name | None = None
    prefix: str = "modeshift"
    """The first level, or levels, of every topic."""
    protocol: MqttVersion | None = None
    """By default 5, and 3.1.1 with a broker that refuses 5."""
    username: Text | None = None
    password_file: Path | None = None
    password_env: Text | None = None
    tls: bool = False
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    home_assistant: bool = False

    def __post_init__(self) -> None:
        if len(self.prefix) > 200 or not re.fullmatch(r"[\w.-]+(/[\w.-]+)*", self.prefix):
            raise ValueError("`prefix` must be names of letters, digits, _ . and -, joined by /")
        if self.password_file and self.password_env:
            raise ValueError("`password_file` cannot go with `password_env`")
        # A certificate without `tls` is refused, lest its owner think the link is encrypted.
        needs = {
            "password_file": "username",
            "password_env": "username",
            "ca_file": "tls",
            "cert_file": "tls",
            "key_file": "cert_file",
        }
        for key, other in needs.items():
            if getattr(self, key) and not getattr(self, other):
                raise ValueError(f"`{key}` needs `{other}{' = true' * (other == 'tls')}`")


class _Node(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    state_dir: Path
    max_reports: Annotated[int, Meta(ge=100, le=10_000_000)] = 250_000
    """Reports kept on disk, sent and unsent together."""
    mqtt: MqttConfig = MqttConfig()


class Config(_Node, frozen=True, kw_only=True):
    beams: list[Beam]
    path: Path | None = None
    """The file that it was read from."""

    def __post_init__(self) -> None:
        names = [beam.name for beam in self.beams]
        for key, values in (("name", names), ("port", [beam.sensor.port for beam in self.beams])):
            seen: set[str] = set()
            for value in filter(None, values):
                if value in seen:
                    raise ValueError(f"two beams have the `{key}` {value!r}")
                seen.add(value)

    def beam(self, name: str | None) -> Beam:
        """The named beam, or the only one."""
        chosen = self.selection(name)
        if len(chosen) > 1:
            raise ConfigError(f"choose a beam with --beam: {self._names()}")
        return chosen[0]

    def selection(self, name: str | None) -> list[Beam]:
        """The named beam, or all of them."""
        chosen = [beam for beam in self.beams if name in (None, beam.name)]
        if not chosen:
            raise ConfigError(f"no beam is named {name!r}; the configuration has {self._names()}")
        return chosen

    def check_output(self, out: Path) -> None:
        """Raise InputError if writing `out` could replace something that the node depends on."""
        out, mqtt = out.resolve(), self.mqtt
        files = (self.path, mqtt.password_file, mqtt.ca_file, mqtt.cert_file, mqtt.key_file)
        if out in (file.resolve() for file in files if file):
            raise InputError(f"{out} is part of the configuration; write to another file")
        # A new file of another kind could be taken for a baseline or an alarm.
        is_new_page = out.suffix in (".html", ".png") and not out.exists()
        if out.is_relative_to(self.state_dir.resolve()) and not is_new_page:
            raise InputError(f"{out} is in the state folder; write to a file outside it")

    def _names(self) -> str:
        return ", ".join(beam.name for beam in self.beams)


def load_config(path: Path) -> Config:
    """Read and validate `path`. Paths in it are taken relative to its folder."""
    folder = path.absolute().parent

    def resolve(_: type, value: str) -> Path:
        return folder / Path(value).expanduser()

    try:
        if path.stat().st_size > MAX_BYTES:
            raise ConfigError(f"a configuration may hold at most {MAX_BYTES:,} bytes")
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        described = validated(table, _Beams)
        beams = []
        for index, own in enumerate(described.beam):
            keys = described.defaults | own
            if isinstance(keys.get("bundle"), str):
                keys["bundle"] = resolve(Path, keys["bundle"])
            beams.append(_beam(keys, index))
        rest = {key: value for key, value in table.items() if key not in _Beams.__struct_fields__}
        node = validated({"state_dir": "state", **rest}, _Node, dec_hook=resolve)
        if any(beam.member.model == "learned" for beam in beams):
            from modeshift.adapters.bundles.beam_models import with_runs  # Slow to import.

            beams = [with_runs(beam, node.state_dir) for beam in beams]
        return Config(beams=beams, path=path, **asdict(node))
    except FileNotFoundError:
        raise ConfigError(
            f"{path}: no such configuration file; pass --config, or write one with modeshift init"
        ) from None
    except (OSError, ValueError, RecursionError) as error:
        raise ConfigError(f"{path}: {error}") from error


class _Beams(Struct):
    beam: Annotated[list[dict[str, Any]], Meta(min_length=1)]
    defaults: dict[str, Any] = {}


def _beam(keys: dict[str, Any], index: int) -> Beam:
    try:
        if "name" not in keys:
            raise ConfigError("`name` is missing")
        return Beam(**keys)
    except ConfigError as error:
        cause, _, key = str(error).partition(" - at `")
        raise ConfigError(f"{cause} - at `beam[{index}]{'.' + key if key else '`'}") from error
