"""Finished cells on disk: a JSON file each, named by a digest of all that the cell depends on."""

import hashlib
import json
from pathlib import Path
from typing import Any

import attrs

from multitwin.experiments.ablation.outcome import Outcome
from multitwin.storage.atomic import remove_abandoned_files, replacing

FORMAT = 2
"""It adds fields to the outcomes of format 1, which take their defaults."""


@attrs.frozen
class Store:
    """Runs may share a folder, even at the same time. With no folder, nothing is kept."""

    folder: Path | None

    def open(self) -> None:
        if self.folder is not None:
            self.folder.mkdir(parents=True, exist_ok=True)
            remove_abandoned_files(self.folder)

    def load(self, key: str) -> Outcome | None:
        """None if the cell has to be computed: it is absent, damaged or of another format."""
        if self.folder is None:
            return None
        try:
            match json.loads((self.folder / f"{key}.json").read_bytes()):
                case {"format": version, "outcome": fields, **rest} if version in (1, FORMAT):
                    # The first release wrote no checksum.
                    if rest in ({}, {"checksum": _checksum(key, fields)}):
                        return Outcome(**fields)
        except FileNotFoundError, ValueError, TypeError:
            pass
        return None

    def save(self, key: str, outcome: Outcome) -> None:
        """A failure is not kept: its cause, such as a lack of memory, may pass."""
        if self.folder is None or outcome.error is not None:
            return
        fields = attrs.asdict(outcome)
        cell = {"format": FORMAT, "outcome": fields, "checksum": _checksum(key, fields)}
        with replacing(self.folder / f"{key}.json", should_clean=False) as file:
            file.write(json.dumps(cell).encode())


def _checksum(key: str, fields: Any) -> str:
    """It covers the key, so that a cell cannot pass for another."""
    return hashlib.sha256(json.dumps([key, fields]).encode()).hexdigest()
