"""Named numeric arrays out of NumPy, MATLAB and HDF5 files. Nothing is ever unpickled."""

import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from modeshift.adapters.files.limits import MAX_BYTES, check_archive, check_size, parsing
from modeshift.errors import InputError, needs_extra

ARRAY_FILES = (".npy", ".npz", ".mat", ".h5", ".hdf5")
MAT_HEADER_BYTES = 128
MAT_COMPRESSED = 15


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """Every real array, as stored but for axes of length one. A lone .npy array is named "".

    Fields of a struct or record are named `struct.field`.
    """
    with path.open("rb") as file:
        is_matlab_hdf5 = file.read(10) == b"MATLAB 7.3"
    if is_matlab_hdf5 or path.suffix.lower() in (".h5", ".hdf5"):
        arrays = _read_hdf5(path, is_matlab_hdf5)
    elif path.suffix.lower() == ".mat":
        from scipy.io import loadmat

        with parsing(path, "MATLAB"):
            _check_mat(path)
            arrays = dict(_flatten("", loadmat(path, simplify_cells=True)))
    else:
        with parsing(path, "NumPy"), path.open("rb") as file:
            stored = np.load(file, allow_pickle=False)
            if not isinstance(stored, np.ndarray):
                check_archive(path)
            arrays = dict(_flatten("", stored))
    if not arrays:
        raise InputError(f"{path}: the file holds no array of real numbers")
    return arrays


def _flatten(name: str, value: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    fields = value if isinstance(value, Mapping) else getattr(value, "dtype", np.dtype(float)).names
    if fields is not None:
        for field in fields:
            yield from _flatten(f"{name}.{field}".lstrip("."), value[field])
    elif not isinstance(value, list):
        array = np.asarray(value)
        if array.dtype.kind in "iuf" and array.size:
            yield name, array.squeeze()


def _read_hdf5(path: Path, is_matlab: bool) -> dict[str, NDArray[Any]]:
    """Datasets and attributes. Whatever points into another file is passed over."""
    with needs_extra("formats"):
        import h5py

    with parsing(path, "HDF5"), h5py.File(path, "r") as file:
        nodes = {"": file}
        file.visititems(nodes.__setitem__)
        datasets = {
            name: node
            for name, node in nodes.items()
            if isinstance(node, h5py.Dataset)
            and not (node.external or node.is_virtual or name.startswith("#"))
            and node.attrs.get("MATLAB_class") != b"char"
        }
        check_size(path, sum(node.nbytes for node in datasets.values()))
        # MATLAB stores its arrays with their axes reversed.
        stored = {name: node[()].T if is_matlab else node[()] for name, node in datasets.items()}
        for name, node in nodes.items():
            stored |= {} if is_matlab else {f"{name}/{key}": v for key, v in node.attrs.items()}
        return dict(_flatten("", {name.replace("/", "."): value for name, value in stored.items()}))


def _check_mat(path: Path) -> None:
    """Measure the compressed variables, whose inflated size the format does not state."""
    data = path.read_bytes()
    order: Literal["big", "little"] = "big" if data[126:MAT_HEADER_BYTES] == b"MI" else "little"
    start, total = MAT_HEADER_BYTES, 0
    while start < len(data):
        kind, size = (int.from_bytes(data[at : at + 4], order) for at in (start, start + 4))
        if not size:
            return
        start += 8 + size
        if kind == MAT_COMPRESSED:
            total += len(zlib.decompressobj().decompress(data[start - size : start], MAX_BYTES + 1))
            check_size(path, total)
