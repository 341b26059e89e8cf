"""`multitwin fit`."""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import multitwin
from multitwin.cli.notes import what_was_read
from multitwin.cli.options import DataFile, Reading, check_output, reads_files
from multitwin.cli.terminal import counted, progress, say

if TYPE_CHECKING:
    from multitwin.files import Dataset

_DEFAULT_MODEL = "auto+mnp"
_OF_ANY_MODEL = {"n_jobs", "probability"}
"""Settings that say nothing of which model is wanted."""


@reads_files
def fit(
    data: DataFile,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    model: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="A composition or a preset, from `multitwin list`.",
            show_default="ovovr+mnp, or ovo+mnp with kernel=linear",
        ),
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="A parameter, such as c=10. Repeat for more."),
    ] = None,
    tune: Annotated[
        bool,
        Option(
            "--tune",
            help="Search for the best parameters and, unless one is named, the best model.",
        ),
    ] = False,
    folds: Annotated[int, Option(min=0, help="Folds for the reported score; 0 skips it.")] = 5,
    seed: Annotated[int, Option(min=0, help="Seeds the folds and the model.")] = 0,
    *,
    reading: Reading,
) -> None:
    """Train a model on a labelled file, save it, and report its cross-validated accuracy."""
    from multitwin.cli.cross_validation import cross_validate
    from multitwin.estimators.pipelines import unlabelled_in
    from multitwin.files import read_dataset
    from multitwin.storage import save

    if folds == 1:
        raise ValueError("--folds takes 2 or more, or 0 to skip cross-validation")
    check_output(output, data)
    pipeline = _pipeline(model, dict(map(_setting, settings or ())), tune=tune, seed=seed)
    unlabelled = unlabelled_in(pipeline)
    with progress("Reading"):
        dataset = read_dataset(data, unlabelled=unlabelled, **reading)
    say(*what_was_read(dataset, data, unlabelled))
    with progress("Tuning" if tune else "Training"):
        pipeline.fit(dataset.X, dataset.y, classify__sample_weight=dataset.weights)
    save(pipeline, output, layout=dataset.layout)
    say(*_what_was_prepared(dataset, pipeline[0]), *_what_was_trained(model, pipeline[-1]))
    say(f"Saved {output}", _what_the_file_holds(pipeline[-1], len(dataset.y)))
    if folds:
        with progress("Cross-validating") as show:
            report = cross_validate(pipeline, dataset, folds, seed, show)
        say(*report)


def _setting(given: str) -> tuple[str, Any]:
    name, sign, value = (part.strip() for part in given.partition("="))
    if not name or not (value or (sign and name == "unlabelled")):
        raise ValueError(f"--set takes NAME=VALUE, such as c=10, not {given!r}")
    try:
        return name, ast.literal_eval(value)
    except ValueError, SyntaxError:
        return name, {"true": True, "false": False, "none": None}.get(value, value)


def _pipeline(model: str | None, settings: dict[str, Any], *, tune: bool, seed: int) -> Any:
    from sklearn.pipeline import Pipeline

    from multitwin.files import preprocessor

    classifier = _search(model, settings, seed) if tune else _classifier(model, settings, seed)
    # The reader has already chosen the columns, on all the rows.
    return Pipeline([("prepare", preprocessor(keep="all")), ("classify", classifier)])


def _classifier(model: str | None, settings: dict[str, Any], seed: int) -> Any:
    name = _DEFAULT_MODEL if model is None else model
    classifier = multitwin.build(name, **{"random_state": seed, **settings})
    if classifier.composition().kernel.is_precomputed:
        raise ValueError("kernel=precomputed needs Python: fit would scale the kernel's columns")
    return classifier


def _search(model: str | None, settings: dict[str, Any], seed: int) -> Any:
    options = {"time_limit": settings.pop("time_limit", None), "random_state": seed}
    classifier = _classifier(model, settings, seed)
    if model is None and settings.keys() <= _OF_ANY_MODEL:
        return multitwin.TwinClassifierCV(n_jobs=classifier.n_jobs, **options)
    # Tied to itself, a setting is listed in the search's results beside what was searched.
    names = classifier.get_params()
    fixed = {n: n for n in names if n in settings or n.partition("__")[2] in settings}
    return multitwin.TwinClassifierCV(classifier, tied=fixed, **options)


def _what_was_prepared(dataset: Dataset, steps: Any) -> Iterator[str]:
    from multitwin.files.table import listed

    layout = dataset.layout
    if layout.features and (missing := int(dataset.X.isna().to_numpy().sum())):
        yield f"Filled {counted(missing, 'missing value')} with the median or a new category"
    if numeric := dataset.X.shape[1] - len(layout.text):
        yield f"Scaled {counted(numeric, 'numeric column')} to [-1, 1]"
        if clipped_count := steps.scaling_.clipped_column_count:
            yield f"  Clipped the outliers of {counted(clipped_count, 'column')}"
    if layout.text:
        encoded = steps.n_features_out - numeric
        columns = counted(len(layout.text), "text column")
        yield f"One-hot encoded {columns} as {encoded:,}: {listed(layout.text)}"


def _what_was_trained(name: str | None, classifier: Any) -> Iterator[str]:
    from multitwin.registry import name_of

    best = getattr(classifier, "best_params_", {})
    said_elsewhere = {"strategy", "learner", "kernel", *(getattr(classifier, "tied", None) or ())}
    if chosen := [f"{key}={_brief(best[key])}" for key in best if key not in said_elsewhere]:
        yield "Tuned to " + ", ".join(chosen)
    final = getattr(classifier, "best_estimator_", classifier)
    parts = final.composition()
    name = name or f"{name_of(parts.strategy)}+{name_of(parts.learner)}"
    kernel = name_of(parts.kernel)
    yield f"Trained {name} with the {kernel} kernel: {counted(len(final.planes_), 'plane')}"


def _what_the_file_holds(classifier: Any, rows: int) -> str:
    final = getattr(classifier, "best_estimator_", classifier)
    if not hasattr(final, "support_"):
        return "  It holds no training rows"
    held = f"{len(final.support_):,} of the {counted(rows, 'training row')}"
    if made := final.fitted_.planes.extra_points:
        held += f", and {counted(made, 'point')} made from them"
    return f"  It holds {held}, so share it only as you would share them"


def _brief(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
