"""Writes a file whole or not at all, and removes the temporary files of killed processes.

Each temporary path has a lock file beside it, which its process holds open and locked. The
operating system releases that lock however the process ends. Unlike a process ID, it also means
the same in another container or on another host.
"""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

if sys.platform != "win32":
    import fcntl

_TOKEN_BYTES = 8
_STEM_PATTERN = ".multitwin-" + "[0-9a-f]" * 2 * _TOKEN_BYTES


@contextmanager
def replacing(path: Path, *, should_clean: bool = True) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only once it is complete.

    `should_clean=False` saves listing the directory, for a caller that writes many files to it.
    """
    if path.exists() and not path.is_file():  # A pipe or a device must stay one.
        with path.open("wb") as stream:
            yield stream
        return
    final = path.resolve()
    if should_clean:
        remove_abandoned_files(final.parent)
    try:
        with reserve_temporary_path(final.parent) as partial:
            with partial.open("xb") as file:
                if final.exists():
                    shutil.copymode(final, partial)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(final)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


@contextmanager
def reserve_temporary_path(directory: Path) -> Iterator[Path]:
    """Yield an unused path for a file or directory, and remove whatever is there afterwards."""
    lock_path, lock_file = _create_lock(directory)
    partial = lock_path.with_suffix(".partial")
    try:
        with lock_file:
            try:
                yield partial
            finally:
                _remove_path(partial)
    finally:
        lock_path.unlink(missing_ok=True)


def remove_abandoned_files(directory: Path) -> None:
    """Remove the temporary paths in `directory` whose processes have ended."""
    for path in directory.glob(f"{_STEM_PATTERN}.*"):
        if path.suffix in (".lock", ".partial"):
            with suppress(OSError):  # It is in use, or belongs to another user.
                _remove_unheld_lock(path.with_suffix(".lock"))
                _remove_path(path.with_suffix(".partial"))


def _create_lock(directory: Path) -> tuple[Path, BinaryIO]:
    while True:
        path = directory / f".multitwin-{secrets.token_hex(_TOKEN_BYTES)}.lock"
        file = path.open("xb")
        if sys.platform != "win32":
            # On a file system without locks, `_remove_unheld_lock` fails too and removes nothing.
            with suppress(OSError):
                fcntl.flock(file, fcntl.LOCK_EX)
        if path.exists():  # Otherwise another process removed it just before it was locked.
            return path, file
        file.close()


def _remove_unheld_lock(path: Path) -> None:
    """Raise `OSError` if a process holds it."""
    with suppress(FileNotFoundError):
        if sys.platform == "win32":
            path.unlink()  # Windows refuses to delete a file that is open.
        else:
            with path.open("r+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                path.unlink()


def _remove_path(path: Path) -> None:
    if path.is_dir(follow_symlinks=False):
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
