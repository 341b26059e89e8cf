"""Predicted labels, as CSV and against the true ones."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from multitwin.cli.terminal import counted, printable
from multitwin.files.formulas import as_text

_LARGEST_MATRIX = 30
_MISTAKES_SHOWN = 10


@attrs.frozen(eq=False)
class Predictions:
    classes: Sequence[str]
    labels: Sequence[str]
    by_class: Mapping[str, NDArray[np.float64]]
    """Further columns, (rows, classes), under the word that begins their names."""

    def csv(self, target: str) -> str:
        text = io.StringIO()
        # The writer quotes a bare carriage return only if its line ends have one.
        awkward = any("\r" in label for label in self.classes)
        writer = csv.writer(text, lineterminator="\r\n" if awkward else "\n")
        cells = map({label: as_text(label) for label in self.classes}.get, self.labels)
        names = [f"{word}_{label}" for word in self.by_class for label in self.classes]
        columns = [map(float, column) for values in self.by_class.values() for column in values.T]
        writer.writerow([as_text(target), *names])
        writer.writerows(zip(cells, *columns, strict=True))
        return text.getvalue()

    def compare(self, truth: Sequence[str] | NDArray[Any]) -> Iterator[str]:
        """Accuracy and a confusion matrix, over the rows that have a label."""
        pairs = Counter(pair for pair in zip(truth, self.labels, strict=True) if pair[0])
        if not pairs:
            return
        right, total = sum(pairs[label, label] for label in self.classes), pairs.total()
        yield f"Accuracy: {right / total:.1%} ({right:,} of {counted(total, 'labelled row')})"
        unknown = sorted({true for true, _ in pairs} - set(self.classes))
        if len(self.classes) + len(unknown) <= _LARGEST_MATRIX:
            yield from _matrix(pairs, [*self.classes, *unknown], self.classes)
        else:
            yield from _commonest_mistakes(pairs)


def predict(model: Any, X: Any, *, scores: bool, probabilities: bool) -> Predictions:
    classes, by_class = [str(label) for label in model.classes_], {}
    if scores:
        values = model.decision_function(X)
        # With two classes, it is the second one's lead.
        by_class["score"] = np.column_stack([-values, values]) if values.ndim == 1 else values
    if probabilities:
        by_class["probability"] = model.predict_proba(X)
    if by_class:
        labels = [classes[best] for best in next(iter(by_class.values())).argmax(axis=1)]
    else:
        labels = [str(label) for label in model.predict(X)]
    return Predictions(classes, labels, by_class)


def _matrix(
    pairs: Counter[tuple[str, str]], rows: Sequence[str], columns: Sequence[str]
) -> Iterator[str]:
    table = [["true \\ predicted", *map(printable, columns)]]
    table += [[printable(true), *(str(pairs[true, guess]) for guess in columns)] for true in rows]
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    for name, *counts in table:
        yield "  ".join([name.ljust(first), *map(str.rjust, counts, widths, strict=True)])


def _commonest_mistakes(pairs: Counter[tuple[str, str]]) -> Iterator[str]:
    mistakes = Counter({pair: count for pair, count in pairs.items() if pair[0] != pair[1]})
    if mistakes:
        yield "Too many classes for a confusion matrix; the commonest mistakes:"
    for (true, guess), count in mistakes.most_common(_MISTAKES_SHOWN):
        yield f"  {true} predicted as {guess}: {count:,}"
