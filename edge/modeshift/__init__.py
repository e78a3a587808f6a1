"""Finds cracks in beams from shifts in their natural frequencies.

The names below are the public API. Each is imported when first used, so that the command line
starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from modeshift.api import Baseline as Baseline
    from modeshift.api import Frequencies as Frequencies
    from modeshift.api import calibrate as calibrate
    from modeshift.api import history as history
    from modeshift.api import load_baseline as load_baseline
    from modeshift.api import locate as locate
    from modeshift.api import modes as modes
    from modeshift.api import replay as replay
    from modeshift.api import simulate as simulate
    from modeshift.beam import Beam as Beam
    from modeshift.diagnosis.report import Report as Report
    from modeshift_bridge.errors import ModeshiftError as ModeshiftError

    __version__: str

__all__ = [
    "Baseline",
    "Beam",
    "Frequencies",
    "ModeshiftError",
    "Report",
    "__version__",
    "calibrate",
    "history",
    "load_baseline",
    "locate",
    "modes",
    "replay",
    "simulate",
]

_HOMES = {
    "Beam": "modeshift.beam",
    "ModeshiftError": "modeshift_bridge.errors",
    "Report": "modeshift.diagnosis.report",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("modeshift")
    if name not in __all__:
        raise AttributeError(f"module 'modeshift' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_HOMES.get(name, "modeshift.api")), name)
    return value


def __dir__() -> list[str]:
    return __all__
