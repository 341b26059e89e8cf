"""The container: an uncompressed .npz of a format version, a JSON description and arrays."""

import json
import math
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from multitwin.errors import LimitError
from multitwin.storage.atomic import replacing
from multitwin.storage.schema import FORMAT_VERSION

MAX_FILE_BYTES = 8 * 2**30
MAX_DESCRIPTION_BYTES = 256 * 2**20

_VERSION = "multitwin_format"


class ModelFileError(ValueError):
    """The file is not a model that this version of multitwin can load."""


def write_archive(path: Path, description: Any, arrays: Sequence[NDArray[Any]]) -> None:
    text = json.dumps(description, separators=(",", ":")).encode()
    _check_size(len(text), MAX_DESCRIPTION_BYTES, "The model's description")
    members: dict[str, Any] = {
        _VERSION: np.array(FORMAT_VERSION),
        "description": np.frombuffer(text, dtype=np.uint8),
        **{f"array_{index}": array for index, array in enumerate(arrays)},
    }
    # A kilobyte covers each member's headers, so whatever is saved can be loaded.
    size = sum(member.nbytes + 1024 for member in members.values())
    _check_size(size, MAX_FILE_BYTES, "The model")
    with replacing(path) as file:
        np.savez(file, **members)


def read_archive(file: BinaryIO) -> tuple[int, Any, list[NDArray[Any]]]:
    """The format version, the description and the arrays."""
    size = os.fstat(file.fileno()).st_size
    _check_size(size, MAX_FILE_BYTES, "The model file")
    if not zipfile.is_zipfile(file):
        raise ModelFileError("it is not a multitwin model, or it was cut short")
    with zipfile.ZipFile(file) as archive:
        if f"{_VERSION}.npy" not in archive.namelist():
            raise ModelFileError("it is not a multitwin model")
        if sum(member.file_size for member in archive.infolist()) > size:
            raise ValueError("its contents claim to be larger than the file")
        version = _read_array(archive, _VERSION).item()
        _check_version(version)
        described = archive.getinfo("description.npy").file_size
        _check_size(described - npy.ARRAY_ALIGN * 2, MAX_DESCRIPTION_BYTES, "The description")
        description = json.loads(_read_array(archive, "description").tobytes())
        count = len(archive.infolist()) - 2
        arrays = [_read_array(archive, f"array_{index}") for index in range(count)]
    return version, description, arrays


def _read_array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    """NumPy allocates what an array's header claims, so hold that against the member's size."""
    info = archive.getinfo(f"{name}.npy")
    with archive.open(info) as member:
        if npy.read_magic(member) != (1, 0):
            raise ValueError(f"{name} has an unknown array format")
        shape, _, dtype = npy.read_array_header_1_0(member)
        claimed = math.prod(shape) * dtype.itemsize
        if dtype.hasobject or not dtype.itemsize or claimed != info.file_size - member.tell():
            raise ValueError(f"{name} is not a plain array of its stated size")
        member.seek(0)
        array = npy.read_array(member, allow_pickle=False)
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _check_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise ModelFileError(
            f"it has format version {version}, and this multitwin reads up to version "
            f"{FORMAT_VERSION}; upgrade multitwin"
        )
    if version not in range(1, FORMAT_VERSION + 1):
        raise ValueError(f"there is no format version {version}")


def _check_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise LimitError(f"{what} takes {size:,} bytes; the limit is {limit:,}.")
