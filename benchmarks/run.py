"""What every benchmark is given, and the models that it times."""

from functools import partial
from pathlib import Path
from typing import Any

import attrs

from benchmarks import data
from benchmarks.race import Maker
from multitwin import TwinClassifier, build


@attrs.frozen
class Run:
    folder: Path | None
    quick: bool

    @property
    def repeats(self) -> int:
        return 1 if self.quick else 3

    def rows(self, full: int) -> int:
        """Rows to make for `full` training rows, or for a tenth of them in a quick run."""
        return data.with_training_rows(full // 10 if self.quick else full)

    def read(self, name: str, **options: Any) -> data.Split:
        return data.read(self.folder, name, **options)


def models(*names: str, **parameters: Any) -> dict[str, Maker]:
    """Makers for compositions, labelled with their kernel unless it is rbf."""
    suffix = f" {parameters['kernel']}" if "kernel" in parameters else ""
    return {
        name + suffix: partial(TwinClassifier, **build(name, **parameters).get_params(False))
        for name in names
    }
