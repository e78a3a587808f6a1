"""Write a bundle."""

import hashlib
import os
import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
import sklearn

from modeshift.adapters.bundles.manifest import MANIFEST, Manifest, ModelFile
from modeshift.adapters.state.atomic import write_atomically
from modeshift.errors import BundleError
from modeshift_trainer.backend import tf


def check_destination(folder: Path) -> None:
    """Raise unless a bundle can be written there: cheap, so that it can precede the training."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise BundleError(f"cannot write a bundle to {folder}: {existing} is no writable folder")
    if (folder / MANIFEST).exists() and not any(folder.glob("*.tflite")):
        raise BundleError(f"{folder} holds a {MANIFEST} but no model; move it or choose elsewhere")


def write_bundle(
    folder: Path,
    kind: str,
    models: Mapping[str, bytes],
    *,
    seed: int,
    details: object,
    scores: dict[str, Any],
    format: int = 1,
) -> None:
    """Replace any bundle in `folder`. A crash at any point leaves the old one or the new one.

    Files are named after their hash, so the new ones land beside the old until the manifest flips.
    """
    check_destination(folder)
    files = {}
    for name, content in models.items():
        digest = hashlib.sha256(content).hexdigest()
        files[name] = ModelFile(f"{name}-{digest[:8]}.tflite", digest)
        write_atomically(folder / files[name].file, content)

    versions = {name: version(name) for name in ("modeshift", "numpy", "keras")} | {
        "tensorflow": tf.__version__,
        "scikit-learn": sklearn.__version__,
        "python": platform.python_version(),
    }
    manifest = Manifest(format, kind, seed, versions, files, details, scores)
    write_atomically(folder / MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")

    current = {entry.file for entry in files.values()}
    for name in (*files, "voters"):  # A beam's bundle of format 1 had voters too.
        for path in folder.glob(f"{name}-{'[0-9a-f]' * 8}.tflite"):
            if path.name not in current:
                path.unlink()
