"""One fold of cross-validation, and the work that candidates share on it."""

from collections.abc import Callable
from copy import copy, deepcopy
from threading import Event
from time import perf_counter
from typing import Any, NamedTuple

import attrs
import numpy as np
import sklearn
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from multitwin.estimators.classifier import TwinClassifier
from multitwin.estimators.composition import Composition
from multitwin.estimators.inputs import row_weights, training_set
from multitwin.estimators.pipelines import final_step, transformed
from multitwin.estimators.probabilities import asks_for_probabilities, can_calibrate
from multitwin.estimators.tuning.metadata import Params, Routed, cut_params
from multitwin.labels import has_label, match_labels
from multitwin.model.calibration import OutOfFoldScores, compute_brier_score, subsample_test_rows
from multitwin.model_selection.splits import TrainTest
from multitwin.runtime.arrays import Ints, Matrix
from multitwin.runtime.sharing import Shared
from multitwin.training import Start, TrainingSet

_REVISITED_KERNELS = 8
"""A climb stays among a few values of gamma."""


@attrs.frozen(eq=False)
class Task:
    """What every fold is cut from."""

    X: Any
    y: Any
    """Both as the user gave them, which is how pipelines and scorers get them."""
    rows: Matrix | None
    """X as floats, if the candidates take it so."""
    labels: Any
    unlabelled: Any
    routed: Routed
    scorer: Callable[..., float]
    is_accuracy: bool
    by_brier: bool
    """Candidates are chosen by their Brier score, whatever the scorer says."""
    pairwise: bool
    feature_names: Any
    config: Params = attrs.field(factory=sklearn.get_config)
    """scikit-learn's settings, which a new thread does not inherit."""
    needs_probabilities: Event = attrs.field(factory=Event)
    """Set once the scorer has asked for them."""


class Scored(NamedTuple):
    score: float
    merit: float
    """What it is raced by."""
    held_out: OutOfFoldScores | None
    seconds: tuple[float, float]
    """To fit, and to score."""
    start: Start | None
    """For a similar candidate."""


class Fold(Shared):
    """Everything here is fitted on the fold's training rows alone."""

    def __init__(self, task: Task, split: TrainTest, *, budget: float, revisits: bool) -> None:
        """`revisits` says whether candidates may return to an earlier kernel."""
        super().__init__()
        self._task, (self._train, self._test) = task, split
        self.n_rows, self.by_brier = len(self._train), task.by_brier
        self._fit_params = cut_params(task.routed.fit, self._train, len(task.labels))
        self._score_params = cut_params(task.routed.score, self._test, len(task.labels))
        self._weights = row_weights(self._score_params.get("sample_weight"), len(self._test))
        self._labels = set(task.labels.tolist())
        self._untrained = self._labels - set(task.labels[self._train].tolist())
        self._is_fully_labelled = has_label(task.labels[self._train], task.unlabelled).all()
        self._sharing = {
            "spare_bytes": budget,
            "most_kernels": _REVISITED_KERNELS if revisits else 1,
        }

    def score(self, model: Any, parts: Composition | None, start: Start | None) -> Scored:
        """`parts` is the composition of a model that is, or ends in, a `TwinClassifier`."""
        task = self._task
        with sklearn.config_context(**task.config):
            if not task.needs_probabilities.is_set():
                try:
                    return self._scored(model, parts, start, probability=False)
                except AttributeError as error:
                    if not asks_for_probabilities(error, final_step(model)[1]):
                        raise
                    task.needs_probabilities.set()
            return self._scored(model, parts, start, probability=True)

    def _scored(
        self, model: Any, parts: Composition | None, start: Start | None, *, probability: bool
    ) -> Scored:
        task, reached, began = self._task, None, perf_counter()
        if parts and self._can_share(model):
            model = self._adapted(copy(model), probability)
            reached = self._fit_sharing(model, parts, start)
        else:
            model = self._adapted(clone(model), probability)
            y = _safe_indexing(task.y, self._train)
            model.fit(self._cut(task.X, self._train), y, **self._fit_params)
        fitted = perf_counter()
        held_out, accuracy = self._held_out(model, shared=reached is not None)
        score = self._score(model) if accuracy is None else accuracy
        merit = -compute_brier_score([held_out]) if task.by_brier and held_out else score
        return Scored(score, merit, held_out, (fitted - began, perf_counter() - fitted), reached)

    def _can_share(self, model: Any) -> bool:
        """A subclass may fit in its own way."""
        takes_rows = type(model) is TwinClassifier and self._task.rows is not None
        is_alike = takes_rows and model.unlabelled == self._task.unlabelled
        return is_alike and set(self._fit_params) <= {"sample_weight"}

    def _adapted(self, model: Any, probability: bool) -> Any:
        _, classifier = final_step(model)
        weights = getattr(classifier, "class_weight", None)
        if isinstance(weights, dict):
            # Those of classes that this fold lacks would pass for misspellings.
            items = zip(match_labels(weights, self._labels), weights.values(), strict=True)
            classifier.class_weight = {k: w for k, w in items if k not in self._untrained}
        if not isinstance(classifier, TwinClassifier):
            return model
        if self._is_fully_labelled and classifier.unlabelled == self._task.unlabelled:
            classifier.unlabelled = None  # It would warn that this fold lacks the marker.
        if probability or self._task.is_accuracy:
            classifier.probability = probability  # Accuracy has no use for five more folds.
        return model

    def _held_out(self, model: Any, *, shared: bool) -> tuple[OutOfFoldScores | None, float | None]:
        """Its evidence on the test rows, and its score too if that comes with it."""
        task, (_, classifier) = self._task, final_step(model)
        if not can_calibrate(classifier):
            return None, None
        fitted = classifier.fitted_
        part = subsample_test_rows(len(self._test), len(fitted.planes.intercept))
        test, weights = self._test[part], self._weights[part]
        if shared:
            rows = self.once(("test rows", part), lambda: self._cut(task.rows, test))
            evidence, winners = fitted.evidence_and_winners(rows, classifier.n_jobs)
        else:
            rows = transformed(model, self._cut(task.X, test))
            evidence, winners = classifier.evidence_and_winners(rows)
        classes, y = classifier.classes_[fitted.present], task.labels[test]
        accuracy = None
        if shared and task.is_accuracy and len(test) == len(self._test):
            accuracy = float(np.average(classes[winners] == y, weights=weights))
        return OutOfFoldScores.from_labels(evidence, classes, y, weights), accuracy

    def _score(self, model: Any) -> float:
        task, test = self._task, self._test
        X, y = self._cut(task.X, test), _safe_indexing(task.y, test)
        return float(task.scorer(model, X, y, **self._score_params))

    def _fit_sharing(self, model: TwinClassifier, parts: Composition, start: Start | None) -> Start:
        task = self._task

        def cut() -> TrainingSet:
            X, y = self._cut(task.rows, self._train), task.labels[self._train]
            weights = self._fit_params.get("sample_weight")
            return training_set(X, y, weights, task.unlabelled, **self._sharing)

        model.random_state = deepcopy(model.random_state)  # As if from a clone.
        return model.fit_validated(
            parts, self.once("training rows", cut), task.feature_names, start
        )

    def _cut(self, X: Any, rows: Ints) -> Any:
        part = _safe_indexing(X, rows)
        return _safe_indexing(part, self._train, axis=1) if self._task.pairwise else part
