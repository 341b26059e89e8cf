"""One cell of an ablation: one model, trained and tested on one split. It runs in a worker."""

import hashlib
import math
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import attrs
import joblib
import numpy as np
import sklearn
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV

from multitwin import TwinClassifier
from multitwin.estimators.pipelines import final_step, transformed, unlabelled_in
from multitwin.estimators.probabilities import lacks_probabilities
from multitwin.experiments import searches
from multitwin.experiments.ablation.outcome import Outcome, error_text
from multitwin.experiments.ablation.trial import Prepared, Trial, seeded_copy
from multitwin.experiments.scores import Answers, Score, with_positive
from multitwin.files.encoding import ignore_unseen_text
from multitwin.labels import has_label
from multitwin.model_selection.splits import split_rows
from multitwin.runtime.stopwatch import Stopwatch

_CALIBRATION_FOLDS = 5


def get_sklearn_config() -> dict[str, Any]:
    """scikit-learn's settings in this thread, without those that affect only `repr`."""
    config = sklearn.get_config()
    return {name: config[name] for name in config if name not in ("display", "print_changed_only")}


@attrs.frozen(eq=False)
class Cell:
    trial: Trial
    model: Any
    scoring: dict[str, Any]
    maps_sensitivity: bool = False
    sklearn_config: dict[str, Any] = attrs.Factory(get_sklearn_config)
    """The caller's, which a worker process or thread does not inherit."""

    def run(self) -> Outcome:
        # The cells are what runs in parallel, so a model's own joblib calls must not.
        with (
            warnings.catch_warnings(record=True) as caught,
            joblib.parallel_config("sequential"),
            sklearn.config_context(**self.sklearn_config),
        ):
            warnings.simplefilter("always")
            ignore_unseen_text()
            try:
                outcome = self._measure()
            except Exception as error:
                outcome = Outcome(error=error_text(error))
        messages = dict.fromkeys(f"{each.category.__name__}: {each.message}" for each in caught)
        return attrs.evolve(outcome, warnings="\n".join(messages) or None)

    def _measure(self) -> Outcome:
        data = self.trial.data
        if not has_label(data.classes, unlabelled_in(self.model)).all():
            raise ValueError(
                "An ablation scores every row, so its data can have no unlabelled ones."
            )
        rows, model = self.trial.prepare(), seeded_copy(self.model, self.trial.seed)
        model.set_params(**with_positive(model.get_params(), data.positive))
        fitting, predicting, answers = Stopwatch(), Stopwatch(), Answers(model, rows.X_test)
        with fitting.running():
            model.fit(rows.X_train, rows.y_train, **self._weights(model))
        with predicting.running():
            predictions = answers.predictions
        _, classifier = final_step(model)
        outcome = Outcome(
            fit_time=fitting.get_elapsed(),
            final_fit_time=fitting.get_elapsed(),
            predict_time=predicting.get_elapsed(),
            predictions=_positions(predictions, data.classes),
            planes=_digest_of_planes(classifier),
        )
        if hasattr(classifier, "best_params_"):
            outcome = _with_search(outcome, classifier, fitting)
            outcome = attrs.evolve(outcome, sensitivity=self._sensitivity(model, rows))
        return self._with_scores(outcome, answers, rows)

    def _with_scores(self, outcome: Outcome, answers: Answers, rows: Prepared) -> Outcome:
        @cache
        def calibrated() -> Answers:
            """From a second fit, so that the first one's time is the model's own."""
            model = _with_probabilities(answers.model, rows.X_train, rows.y_train)
            model.fit(rows.X_train, rows.y_train, **self._weights(model))
            return Answers(model, rows.X_test)

        scores, errors = {}, []
        scorers = self.scoring | with_positive(self.scoring, self.trial.data.positive)
        for name, scorer in scorers.items():
            try:
                scores[name] = _score(scorer, answers, calibrated, rows.y_test)
            except Exception as error:
                errors.append(f"{name}: {error_text(error)}")
        return attrs.evolve(outcome, scores=scores, score_errors="\n".join(errors) or None)

    def _sensitivity(self, model: Any, rows: Prepared) -> dict[str, Any]:
        if not self.maps_sensitivity:
            return {}
        _, search = final_step(model)
        try:
            X = transformed(model, rows.X_train)
            return searches.sensitivity_record(search, X, rows.y_train, **self._weights(search))
        except Exception as error:
            warnings.warn(f"No map of its sensitivity. {error_text(error)}", stacklevel=1)
            return {}

    def _weights(self, model: Any) -> dict[str, Any]:
        weights, (train, _) = self.trial.data.weights, self.trial.split
        prefix, _ = final_step(model)
        return {} if weights is None else {f"{prefix}sample_weight": weights[train]}


def _with_search(outcome: Outcome, search: Any, fitting: Stopwatch) -> Outcome:
    refit_time = getattr(search, "refit_time_", None)
    return attrs.evolve(
        outcome,
        final_fit_time=None if refit_time is None else fitting.get_elapsed(last=refit_time),
        chosen=searches.as_json(search.best_params_),
        grid=searches.as_json(searches.grid_of(search)),
        search_candidates=len(getattr(search, "cv_results_", {}).get("params", ())) or None,
        tuning=searches.described(search),
    )


def _score(scorer: Any, answers: Answers, calibrated: Callable[[], Answers], y: Any) -> float:
    def of(given: Answers) -> float:
        if isinstance(scorer, Score):
            return scorer.of(given, y)
        return float(scorer(given.model, given.X, y))

    try:
        score = of(answers)
    except AttributeError as error:
        if not lacks_probabilities(error):
            raise
        score = of(calibrated())
    if not math.isfinite(score):
        raise ValueError(f"the score is {score}.")
    return score


def _with_probabilities(fitted: Any, X: Any, y: NDArray[Any]) -> Any:
    """An unfitted model like it, with any parameters that it chose, that has `predict_proba`."""
    model = clone(getattr(fitted, "best_estimator_", fitted))
    _, classifier = final_step(model)
    if isinstance(classifier, TwinClassifier):
        classifier.set_params(probability=True)
        return model
    folds = split_rows(X, y, _CALIBRATION_FOLDS)
    return CalibratedClassifierCV(model, cv=folds, ensemble=False)


def _digest_of_planes(classifier: Any) -> str | None:
    """Two planes of the same classes that reach one objective to ten digits are one plane."""
    final = getattr(classifier, "best_estimator_", classifier)
    if not isinstance(final, TwinClassifier):
        return None
    planes = sorted(f"{plane.own} {plane.other} {plane.objective:.9e}" for plane in final.planes_)
    return hashlib.sha256("\n".join(planes).encode()).hexdigest()


def _positions(predictions: NDArray[Any], classes: NDArray[Any]) -> list[int]:
    if not np.isin(predictions, classes).all():
        raise ValueError("The model predicts values that are not labels. Is it a classifier?")
    return list(np.searchsorted(classes, predictions).tolist())
