"""`ablate`, which plans the cells, runs those that are not stored, and returns their table."""

import platform
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from itertools import chain, count, product
from os import PathLike
from pathlib import Path
from typing import Any

import attrs
import pandas as pd

from multitwin import registry
from multitwin.experiments.ablation.cell import Cell, get_sklearn_config
from multitwin.experiments.ablation.contenders import Contender, Lineup, listed
from multitwin.experiments.ablation.data import StudySet, collect, require_distinct, with_positives
from multitwin.experiments.ablation.fingerprint import Fingerprints
from multitwin.experiments.ablation.growth import timing_trials
from multitwin.experiments.ablation.noise import Noise
from multitwin.experiments.ablation.parts import installed_classes, plugin_versions
from multitwin.experiments.ablation.splits import Protocol
from multitwin.experiments.ablation.store import Store
from multitwin.experiments.ablation.table import FinishedCell, tabulate
from multitwin.experiments.ablation.trial import Trial, automatic_preprocessing
from multitwin.experiments.ablation.tuners import Tuning
from multitwin.experiments.ablation.workers import hire
from multitwin.experiments.columns import is_score
from multitwin.experiments.scores import LOG_LOSS, Score, scorer_for
from multitwin.observers import announced
from multitwin.progress import StudyBar

SCORES = ("accuracy", "balanced_accuracy", "f1_macro")
_LIBRARIES = ("multitwin", "numpy", "scipy", "scikit-learn", "numba", "cvxopt", "pandas")


def ablate(
    datasets: Any,
    *,
    strategies: Any = None,
    learners: Any = None,
    solvers: Any = "auto",
    kernels: Any = "rbf",
    params: Mapping[str, Any] | None = None,
    presets: Any = (),
    baselines: Any = None,
    control: str | None = None,
    tune: bool | Mapping[str, Any] = False,
    grid: Mapping[str, Any] | None = None,
    cv: Any = None,
    repeats: int | None = None,
    test_size: float = 0.3,
    label_noise: Any = 0.0,
    feature_noise: Any = 0.0,
    ndc: Any = (),
    scoring: Any = SCORES,
    positive: Any = None,
    preprocess: Any = "auto",
    random_state: int = 0,
    store: str | PathLike[str] | None = None,
    n_jobs: int | None = -1,
    scheduler: Any = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Train and test every model on the same splits, and return a row for each such cell.

    An axis takes one value or a list. A cell that fails has its `error` set; the rest go on.

    Parameters
    ----------
    datasets
        Paths, names ("iris", "openml:NAME") or what `read_dataset` returns; or a mapping from
        names to those, to `(X, y)`, or to `(X_train, y_train, X_test, y_test)`.
    strategies, learners, solvers, kernels
        Axes of names or instances. None means every installed strategy or learner. Strategies,
        learners and presets may be mappings, from the names that they are to be shown by.
    params
        Further axes, such as `{"rule": ["margin", "published"], "c": [1, 10]}`. Each applies
        to the models that have that parameter.
    presets
        Published models. They follow every axis but `strategies` and `learners`.
    baselines
        scikit-learn classifiers by name, run as they are; or "svc" and "multi-svm", which
        follow `kernels`, `tune` and `grid`.
    control
        The model that a report compares with every other. If it is tuned, its sensitivity to two
        parameters is mapped on the first split of each data set.
    tune
        Tune each twin model on its training rows. A mapping gives `TwinClassifierCV`'s options.
    grid
        The values to tune over, such as `{"c": [1, 4], "gamma": [1, 4]}`, in place of each part's
        own. It turns tuning on. Each parameter applies to the models that have it.
    cv, repeats, test_size
        By default five stratified hold-outs. `cv=k` is stratified k-fold, by default once;
        `cv` may also be a splitter, or a list of (train, test) rows.
    label_noise, feature_noise
        Axes: the share of training labels made wrong, and Gaussian noise on all rows in units
        of each column's deviation. A level such as `{"minority": 0.2}` has a share for each class.
    ndc
        Numbers of training rows at which to time the untuned models, on generated clusters.
    scoring
        "gmean", "specificity" or names of scikit-learn scorers, or a mapping from column names
        to those or to scorers.
    positive
        The positive class of two-class sets, or a mapping from their names to one. By default it
        is the rarer. With more classes, scores are macro averages.
    preprocess
        A transformer, fitted on the training rows of each split, or None. "auto" reads
        tables by the rules for files, imputes, one-hot encodes and scales to [-1, 1].
    random_state
        Seeds the splits, the noise, and every model whose own `random_state` is None.
    store
        A folder that gets each cell as it finishes, so that a later call resumes.
    n_jobs, scheduler
        Local processes, or a Dask scheduler's address or client.
    """
    scorers = _scorers(scoring)
    levels = product(listed(label_noise), listed(feature_noise))
    noises = [Noise.of(*level) for level in levels]
    require_distinct("noise level", noises)
    protocol = Protocol(cv, repeats, test_size, random_state)
    tuning = Tuning.asked(tune, {name: listed(values) for name, values in (grid or {}).items()})
    lineup = Lineup(
        strategies, learners, solvers, kernels, params or {}, presets, baselines or (), tuning
    )
    contenders = lineup.contenders(control)

    is_auto = preprocess == "auto"
    transformer = automatic_preprocessing() if is_auto else preprocess
    sets = with_positives(collect(datasets, read_tables=is_auto), positive)
    timings = list(timing_trials(listed(ndc), random_state))
    generated = {trial.data.name for trial in timings}
    require_distinct("data set", [*(data.name for data in sets), *generated])
    for data, noise in product(sets, noises):
        noise.for_classes_of(data)  # Refuses an unknown class before anything is trained.
    trials = [
        Trial(data, split, number, noise, transformer, random_state)
        for data in sets
        for (number, split), noise in product(enumerate(protocol.splits(data)), noises)
    ]

    fingerprints = Fingerprints(installed_classes(*registry.CONTRACTS))
    versions = _versions()
    planned = [
        (contender, _cell(trial, contender, scorers, noises[0]))
        for trial, contender in product(trials + timings, contenders)
    ]
    keys = _keys(
        [cell for _, cell in planned], fingerprints, [scorers, versions, get_sklearn_config()]
    )
    plan = [(key, *pair) for key, pair in zip(keys, planned, strict=True)]
    shelf = Store(None if store is None else Path(store))
    shelf.open()
    stored = {key: outcome for key, _, _ in plan if (outcome := shelf.load(key))}
    cells = {key: cell for key, _, cell in plan if key not in stored}

    outcomes, bar = dict(stored), StudyBar() if progress else None
    with (
        hire(n_jobs, scheduler, fingerprints.packages) as workers,
        announced("study", {}, bar, cells=len(cells), stored=len(stored)) as notify,
    ):
        owners = {key: (cell.trial, contender) for key, contender, cell in reversed(plan)}
        for key, outcome in workers.run(cells):
            shelf.save(key, outcome)
            outcomes[key] = outcome
            if notify:
                finished = FinishedCell(*owners[key], outcome, resumed=False)
                notify("cell_finished", row=finished.row(protocol))

    results = [FinishedCell(cell.trial, c, outcomes[key], key in stored) for key, c, cell in plan]
    _warn_of_failures(results)
    return tabulate(results, scorers, protocol, versions)


def _scorers(scoring: Any) -> dict[str, Any]:
    if isinstance(scoring, Mapping):
        named = {str(name): scorer for name, scorer in scoring.items()}
    else:
        unnamed = chain(["score"], (f"score_{number}" for number in count(2)))
        named = {each if isinstance(each, str) else next(unnamed): each for each in listed(scoring)}
    require_distinct("score", list(named))
    if taken := [name for name in named if not is_score(name)]:
        raise ValueError(f"A score cannot be named {taken[0]!r}: the results use that column.")
    return {name: scorer_for(scorer) for name, scorer in named.items()}


def _cell(trial: Trial, contender: Contender, scorers: dict[str, Any], plainest: Noise) -> Cell:
    if trial.data.ndc_rows:
        # Calibrating would take many times as long as the fit that is being timed.
        quick = {name: scorer for name, scorer in scorers.items() if scorer != Score(LOG_LOSS)}
        return Cell(trial, contender.model, quick)
    maps = contender.is_control and trial.number == 0 and trial.noise == plainest
    return Cell(
        trial, contender.model if contender.tuned is None else contender.tuned, scorers, maps
    )


def _versions() -> str:
    found = {}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):  # cvxopt is installed only where it has wheels.
            found[name] = version(name)
    found |= plugin_versions()
    return ", ".join(map(" ".join, [("python", platform.python_version()), *found.items()]))


def _keys(cells: list[Cell], fingerprints: Fingerprints, shared: Any) -> Iterator[str]:
    """For each cell, a key that changes whenever its outcome could."""
    common = fingerprints.of(shared, installed_classes("auto"))  # Those on which "auto" may call.
    distinct = {id(cell.model): cell.model for cell in cells}
    models = {identity: fingerprints.of(model) for identity, model in distinct.items()}

    @cache
    def contents(data: StudySet) -> str:
        return fingerprints.of(data.X, data.y, data.weights, data.positive)

    @cache
    def setting(trial: Trial) -> str:
        return fingerprints.of(attrs.asdict(trial, recurse=False) | {"data": contents(trial.data)})

    for cell in cells:
        model = models[id(cell.model)]
        yield fingerprints.of(common, setting(cell.trial), model, cell.maps_sensitivity)


def _warn_of_failures(results: list[FinishedCell]) -> None:
    for column, what in ("error", "failed"), ("score_errors", "lack a score"):
        if failed := [result for result in results if getattr(result.outcome, column)]:
            first = failed[0]
            warnings.warn(
                f"{len(failed)} of {len(results)} cells {what}; see the {column!r} column. The "
                f"first is {first.contender.name} on {first.trial.data.name}: "
                f"{getattr(first.outcome, column)}",
                stacklevel=3,
            )
