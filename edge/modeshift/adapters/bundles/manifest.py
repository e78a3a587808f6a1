"""The bundle format: a folder of .tflite files and a manifest.json that vouches for them."""

import hashlib
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar
from weakref import WeakValueDictionary

import msgspec
from msgspec import Meta, Struct

from modeshift.adapters.bundles.interpreter import Model
from modeshift.errors import BundleError

MANIFEST = "manifest.json"
FORMAT = 2
"""The newest. It differs from the first only in the `details` of a beam's bundle."""
MAX_FILE_BYTES = 64_000_000

Details = TypeVar("Details")

_IN_USE: WeakValueDictionary[str, Model] = WeakValueDictionary()
"""Models by hash, so that beams share one copy and one interpreter."""


class ModelFile(Struct, frozen=True):
    file: Annotated[str, Meta(pattern=r"\A[\w.-]+\.tflite\Z")]
    sha256: str


class Header(Struct, frozen=True):
    """The fields that keep their meaning in every format."""

    format: int
    kind: str


class Manifest(Header, Generic[Details], frozen=True):
    seed: int
    versions: dict[str, str]
    models: dict[str, ModelFile]
    details: Details
    """What a user of this kind of bundle must know, such as the range it was trained on."""
    scores: dict[str, Any]


class Bundle(Struct, Generic[Details], frozen=True):
    manifest: Manifest[Details]
    models: dict[str, Model]

    def model(self, name: str) -> Model:
        if name not in self.models:
            raise BundleError(f"the {self.manifest.kind} bundle has no model named {name}")
        return self.models[name]


def read_manifest(folder: Path, kind: str, details: type[Details]) -> Manifest[Details]:
    path = folder / MANIFEST
    content = _read(path)
    try:
        header = msgspec.json.decode(content, type=Header)
        if not 1 <= header.format <= FORMAT:
            raise BundleError(
                f"{path}: the bundle has format {header.format} and this modeshift reads up to "
                f"{FORMAT}; upgrade modeshift or train the bundle again"
            )
        if header.kind != kind:
            raise BundleError(f"{path}: the bundle is of kind {header.kind!r}, not {kind!r}")
        return msgspec.json.decode(content, type=Manifest[details])  # type: ignore[valid-type]
    except BundleError:
        raise
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise BundleError(f"{path}: the bundle's manifest is damaged: {error}") from error


def read_bundle(folder: Path, kind: str, details: type[Details]) -> Bundle[Details]:
    """Read every model and check its hash now; an interpreter starts when a model is first run."""
    manifest = read_manifest(folder, kind, details)
    models = {}
    for name, entry in manifest.models.items():
        path = folder / entry.file
        content = _read(path)
        if hashlib.sha256(content).hexdigest() != entry.sha256:
            raise BundleError(
                f"{path}: the bundle is corrupt, as this file does not match its hash; "
                "copy, install or train it again"
            )
        models[name] = _IN_USE.setdefault(entry.sha256, Model(content, str(path)))
    return Bundle(manifest, models)


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise BundleError(f"{path}: a bundle's file may hold at most {MAX_FILE_BYTES:,} bytes")
        return path.read_bytes()
    except OSError as error:
        raise BundleError(f"{path}: cannot read the bundle: {error.strerror}") from error
