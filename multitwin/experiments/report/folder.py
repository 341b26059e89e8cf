"""Puts a study's files in a folder: all of them or none, and never over a file that is not ours.

A manifest lists the files with their digests, so the next study knows which it may replace.
"""

import hashlib
import json
import warnings
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path, PurePosixPath

from multitwin.experiments.report.backups import choose_backup_path, is_superseded
from multitwin.storage.atomic import remove_abandoned_files, reserve_temporary_path

MANIFEST = ".multitwin-report.json"


def check_folder(folder: Path, names: Iterable[str], inputs: Iterable[Path] = ()) -> set[str]:
    """Refuse to write `names` where that would cost an input or someone else's file.

    Return the earlier study's files. A name is a path within the folder.
    """
    names = list(names)
    earlier = _earlier_files(folder)
    touched = [folder / name for name in (*names, *earlier) if (folder / name).exists()]
    for source in inputs:
        if source.exists() and any(source.samefile(path) for path in touched):
            raise ValueError(f"The report would replace the input {source}. Choose another folder.")
    paths = (folder / name for name in names if name not in earlier)
    if conflicts := [str(path) for path in paths if path.exists(follow_symlinks=False)]:
        raise ValueError(
            f"The report would replace {', '.join(conflicts)}, which {MANIFEST} does not list as "
            "written by multitwin and unedited. Move what is in the way, or choose another folder."
        )
    return earlier


def publish(folder: Path, files: Mapping[str, bytes], kept: Collection[str] = ()) -> None:
    """Put `files` in the place of the earlier study's. After a failure, those are as they were.

    The `kept` files stay as they are, and stay the study's or the user's.
    """
    files = {name: content for name, content in files.items() if name not in kept}
    earlier = check_folder(folder, files)
    manifest = {name: _digest(content) for name, content in files.items()}
    manifest |= {name: _digest((folder / name).read_bytes()) for name in kept if name in earlier}
    earlier -= set(kept)
    files = {MANIFEST: json.dumps(manifest, indent=1).encode(), **files}
    folder.mkdir(parents=True, exist_ok=True)
    remove_abandoned_files(folder)
    # Results cannot be drawn again, so they never enter the temporary directory.
    backups = {
        name: choose_backup_path(folder, name)
        for name in earlier
        if PurePosixPath(name).name == "results.csv"
    }
    superseded = {n for n in backups if is_superseded((folder / n).read_bytes(), files.get(n))}
    _swap_files(folder, earlier, files, backups)
    for name in superseded:
        backups[name].unlink()
    parents = {parent for path in backups.values() for parent in path.parents}
    parents |= {(folder / name).parent for name in earlier}
    for parent in sorted(parents - {folder, *folder.parents}, reverse=True):
        with suppress(OSError):  # It is not empty.
            parent.rmdir()
    for name in sorted(backups.keys() - superseded):
        warnings.warn(
            f"{folder / name} held results that this report does not include, so it is kept as "
            f"{backups[name]}.",
            stacklevel=3,
        )


def _swap_files(
    directory: Path, old_names: set[str], files: Mapping[str, bytes], backups: Mapping[str, Path]
) -> None:
    """Move the old files out, to their `backups` if they have any, and the new files in."""
    with reserve_temporary_path(directory) as staging, ExitStack() as undo:
        staging.mkdir()
        new = {name: staging / f"new-{index}" for index, name in enumerate(files)}
        for name, path in new.items():
            path.write_bytes(files[name])

        def move(source: Path, target: Path) -> None:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
            undo.callback(target.replace, source)

        # Even if the process is killed midway, the manifest lists every file that is left.
        for index, name in enumerate([*sorted(old_names), MANIFEST]):
            if (directory / name).exists():
                move(directory / name, backups.get(name, staging / f"old-{index}"))
        for name, path in new.items():
            move(path, directory / name)
        undo.pop_all()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _earlier_files(folder: Path) -> set[str]:
    """Those that the manifest lists, inside the folder and unchanged."""
    try:
        manifest = dict(json.loads((folder / MANIFEST).read_bytes()))
    except FileNotFoundError, NotADirectoryError, ValueError, TypeError:
        return set()
    return {
        name
        for name, digest in manifest.items()
        if (path := folder / name).is_file(follow_symlinks=False)
        and path.resolve().is_relative_to(folder.resolve())
        and _digest(path.read_bytes()) == digest
    }
