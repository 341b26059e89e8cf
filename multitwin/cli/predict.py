"""`multitwin predict`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from multitwin.cli.options import DataFile, Reading, check_output, reads_files
from multitwin.cli.terminal import progress, say

if TYPE_CHECKING:
    from multitwin.files import Dataset, Layout


@reads_files
def predict(
    model_file: Annotated[
        Path, Argument(metavar="MODEL", help="A file from `multitwin fit` or multitwin.save.")
    ],
    data: DataFile,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="The CSV file to write.", show_default="standard output"),
    ] = None,
    scores: Annotated[bool, Option("--scores", help="Add each class's score.")] = False,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add each class's probability.")
    ] = False,
    *,
    reading: Reading,
) -> None:
    """Write a label for each row of a file, and report the accuracy if the file has labels."""
    from multitwin.cli import predictions
    from multitwin.estimators.pipelines import unlabelled_in
    from multitwin.files import read_inputs
    from multitwin.files.labels import mark_unlabelled, unseen_labels
    from multitwin.labels import has_label
    from multitwin.storage import load_with_layout
    from multitwin.storage.atomic import replacing
    from multitwin.storage.classes import name_of
    from multitwin.storage.consistency import steps_of

    if output:
        check_output(output, model_file, data)
    with progress("Reading"):
        model, saved = load_with_layout(model_file)
        if name_of(steps_of(model)[-1]) == "MultiLabelTwinClassifier":
            raise ValueError(f"{model_file} gives a row several labels, which needs Python")
        if probabilities and not hasattr(model, "predict_proba"):
            raise ValueError(
                f"{model_file} has no probabilities. Fit it with --set probability=true, or --tune"
            )
        layout = saved or _layout_of(model)
        classes = [str(label) for label in model.classes_]
        dataset = read_inputs(data, layout, classes, **reading)
    marker = unlabelled_in(model)
    labels = mark_unlabelled(dataset.y.copy(), marker)
    labels[~has_label(labels, marker)] = ""
    notes = (*dataset.notes, *unseen_labels(labels, classes))
    say(*(f"note: {note}" for note in notes), err=True)
    with progress("Predicting"):
        X = dataset.X if saved else _as_trained(model, dataset)
        predicted = predictions.predict(model, X, scores=scores, probabilities=probabilities)
    table = predicted.csv(layout.target or "class").encode()
    if output:
        with replacing(output) as file:
            file.write(table)
    else:
        sys.stdout.buffer.write(table)
        sys.stdout.buffer.flush()
    say(*predicted.compare(labels), err=True)


def _layout_of(model: Any) -> Layout:
    """The columns of a model that was saved from Python, and so from no file."""
    import attrs

    from multitwin.files import Layout, Preprocessor
    from multitwin.storage.consistency import steps_of

    first = next(step for step in steps_of(model) if not hasattr(step, "best_estimator_"))
    prepare = first if isinstance(first, Preprocessor) else None
    named, count = hasattr(first, "feature_names_in_"), first.n_features_in_
    if prepare and prepare.layout_:
        layout: Layout = prepare.layout_
    else:
        names = tuple(first.feature_names_in_ if named else map(str, range(1, count + 1)))
        text = tuple(names[each.position] for each in prepare.encodings_) if prepare else ()
        layout = Layout(names, names, text)
    return attrs.evolve(layout, has_header=named, index_range=(1, count + 1))


def _as_trained(model: Any, dataset: Dataset) -> Any:
    """With the columns that such a model leaves out, and with names only if it had them."""
    from sklearn.utils import get_tags

    from multitwin.files.limits import check_cells

    if not hasattr(dataset.X, "columns"):
        if get_tags(getattr(model, "best_estimator_", model)).input_tags.sparse:
            return dataset.X
        check_cells(dataset.X.shape[0] * dataset.X.shape[1])
        return dataset.X.toarray()  # For a scaler that centres.
    X = dataset.X.reindex(columns=dataset.layout.columns)
    if hasattr(model, "feature_names_in_"):
        return X
    return X.set_axis(range(X.shape[1]), axis="columns")
