"""What every command says about a training file that it has read."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from multitwin.cli.options import Reading
from multitwin.cli.terminal import counted, say

if TYPE_CHECKING:
    from multitwin.files import Dataset

_CLASSES_SHOWN = 12


def what_was_read(dataset: Dataset, source: object, unlabelled: object = None) -> Iterator[str]:
    from multitwin.labels import has_label

    (rows, features), layout = dataset.X.shape, dataset.layout
    yield f"Read {counted(rows, 'row')} with {counted(features, 'feature')} from {source}"
    if layout.columns and not layout.has_header:
        yield "  No header: the columns are named 1, 2 and so on"
    yield from (f"  {note[0].upper()}{note[1:]}" for note in dataset.notes)
    is_labelled = has_label(dataset.y, unlabelled)
    sizes = sorted(Counter(dataset.y[is_labelled]).items())
    shown = ", ".join(f"{label} ({size:,})" for label, size in sizes[:_CLASSES_SHOWN])
    where = f" in column {layout.target!r}" if layout.target else ""
    more = ", ..." if len(sizes) > _CLASSES_SHOWN else ""
    yield f"Found {counted(len(sizes), 'class')}{where}: {shown}{more}"
    if unlabelled_count := int((~is_labelled).sum()):
        yield f"  {counted(unlabelled_count, 'row')} unlabelled"


def load_aloud(source: str | Path, reading: Reading) -> Dataset:
    """A study's data set, which may also be a name such as iris."""
    from multitwin.experiments.ablation.sources import load_dataset

    dataset = load_dataset(source, **reading)
    if dataset.is_from_a_file:
        say(*what_was_read(dataset, source))
    return dataset
