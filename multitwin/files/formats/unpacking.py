"""From a path to bytes, within the limit on size.

pandas' opener would unpack a zip's member whole before anyone could count it.
"""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from multitwin.files.limits import check_bytes
from multitwin.files.table import listed

_OPENERS: dict[str, Callable[[Any], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
PACKED_SUFFIXES = (*_OPENERS, ".zip")
_BLOCK_BYTES = 2**20


def unpacked(path: Path) -> tuple[bytes, str]:
    """A file's content, and the suffix of the name that it has unpacked."""
    check_bytes(path.stat().st_size)
    packing = path.suffix.lower()
    with path.open("rb") as file:
        if packing not in PACKED_SUFFIXES:
            return _read(file), packing
        with readable_as(f"{packing} file"):
            if packing in _OPENERS:
                return _read(_OPENERS[packing](file)), Path(path.stem).suffix.lower()
            archive = zipfile.ZipFile(file)
            member = _only_member(archive)
            check_bytes(member.file_size)
            return _read(archive.open(member.filename)), Path(member.filename).suffix.lower()


def stem(path: Path) -> str:
    return Path(path.stem).stem if path.suffix.lower() in PACKED_SUFFIXES else path.stem


@contextmanager
def readable_as(what: str) -> Iterator[None]:
    """Libraries raise errors of many types for a damaged file."""
    try:
        yield
    except ValueError, MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"it is not a readable {what} ({error})") from None


def _read(file: Any) -> bytes:
    data = io.BytesIO()
    while block := file.read(_BLOCK_BYTES):
        check_bytes(data.tell() + len(block))
        data.write(block)
    return data.getvalue()


def _only_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    # macOS adds hidden files to the archives that it makes. A directory's name ends in a slash.
    names = [name for name in archive.namelist() if name.rpartition("/")[2][:1] not in ("", ".")]
    if len(names) != 1:
        raise ValueError(f"it holds {len(names)} files ({listed(names)}); unpack the one to read")
    return archive.getinfo(names[0])
