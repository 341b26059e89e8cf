"""The scores that papers report, for any labels and any number of classes."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn import metrics

from multitwin.errors import unknown
from multitwin.experiments.ranking import compute_decision_scores, should_rank_by_probability
from multitwin.experiments.sklearn_scorers import call_adapted, is_adaptable
from multitwin.runtime.arrays import Flags, Floats


@attrs.frozen(eq=False)
class Answers:
    """What a fitted model says of some rows. It is asked once, however many scores need that."""

    model: Any
    X: Any

    @cached_property
    def predictions(self) -> NDArray[Any]:
        return np.asarray(self.model.predict(self.X))

    @cached_property
    def probabilities(self) -> Floats:
        return np.asarray(self.model.predict_proba(self.X), dtype=float)

    @cached_property
    def _confidences(self) -> Floats:
        has_decisions = hasattr(self.model, "decision_function")
        if not has_decisions or should_rank_by_probability(self.model, self.X):
            return self.probabilities
        return compute_decision_scores(self.model, self.X)

    def ranking(self, label: Any) -> Floats:
        """The rows' order of likeness to a class. All tie for one that was not trained on."""
        column = self._confidences[:, np.asarray(self.model.classes_) == label].sum(axis=1)
        ranks: Floats = rankdata(column)  # A confidence may be infinite.
        return ranks


@attrs.frozen(eq=False)
class _OneClass:
    """One class against all the others."""

    answers: Answers
    label: Any
    members: Flags
    weights: Floats

    def recall(self) -> float:
        return self._share(self._claimed, among=self.members)

    def specificity(self) -> float:
        return self._share(~self._claimed, among=~self.members)

    def precision(self) -> float:
        return self._share(self.members, among=self._claimed)

    def f1(self) -> float:
        precision, recall = self.precision(), self.recall()
        return 2 * precision * recall / (precision + recall) if recall else 0.0

    def gmean(self) -> float:
        return float(np.sqrt(self.recall() * self.specificity()))

    def roc_auc(self) -> float:
        return self._ranked_by(metrics.roc_auc_score)

    def average_precision(self) -> float:
        return self._ranked_by(metrics.average_precision_score)

    @property
    def _claimed(self) -> Flags:
        claimed: Flags = self.answers.predictions == self.label
        return claimed

    def _share(self, rows: Flags, among: Flags) -> float:
        total = self.weights[among].sum()
        return float(self.weights[rows & among].sum() / total) if total else 0.0

    def _ranked_by(self, metric: Callable[..., float]) -> float:
        return metric(self.members, self.answers.ranking(self.label), sample_weight=self.weights)


BY_CLASS = ("gmean", "specificity", "f1", "recall", "precision", "roc_auc", "average_precision")
"""Of the positive class, or else the mean over the classes, each against all the others."""
_BY_PREDICTION = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "f1_macro": partial(metrics.f1_score, average="macro"),
}
LOG_LOSS = "neg_log_loss"
IN_WORDS = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "f1_macro": "macro F1",
    "gmean": "G-mean",
    "specificity": "specificity",
    "f1": "F1",
    "recall": "recall",
    "precision": "precision",
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    LOG_LOSS: "negative log loss",
}
"""The scores that this module computes itself."""
CUSTOM_SCORE_NAME = "a custom score"


@attrs.frozen
class Score:
    """A scikit-learn scorer. A study tells it the `positive` class of each two-class data set."""

    name: str
    positive: Any = None
    sklearn_scorer: Any = None
    """What computes it, if `name` is not in `IN_WORDS`."""

    def __call__(self, model: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        """As a search calls it. NaN, on rows of one class, makes it leave that fold out."""
        if (self.name in BY_CLASS or self.sklearn_scorer) and len(np.unique(y)) < 2:
            return np.nan
        return self.of(Answers(model, X), np.asarray(y), sample_weight)

    def of(self, answers: Answers, y: NDArray[Any], weights: Any = None) -> float:
        if scorer := self.sklearn_scorer:
            return call_adapted(scorer, answers.model, answers.X, y, self.positive, weights)
        if self.name in _BY_PREDICTION:
            return float(_BY_PREDICTION[self.name](y, answers.predictions, sample_weight=weights))
        weights = np.ones(len(y)) if weights is None else np.asarray(weights, dtype=float)
        if self.name == LOG_LOSS:
            return -_log_loss(answers, y, weights)
        tested = np.unique(y)
        if len(tested) < 2:
            raise ValueError(f"{self.name} needs test rows of two classes.")
        labels = tested if self.positive is None else [self.positive]
        classes = (_OneClass(answers, label, y == label, weights) for label in labels)
        return float(np.mean([getattr(each, self.name)() for each in classes]))


def _log_loss(answers: Answers, y: NDArray[Any], weights: Floats) -> float:
    """Clipped as scikit-learn's is. The test rows may lack a class, or have a new one."""
    is_true = y[:, None] == np.asarray(answers.model.classes_)
    chances = np.maximum((answers.probabilities * is_true).sum(axis=1), np.finfo(float).eps)
    return float(np.average(-np.log(chances), weights=weights))


def scorer_for(scoring: Any) -> Any:
    """From one of this module's names, one of scikit-learn's, or a scorer."""
    if not isinstance(scoring, str):
        if not callable(scoring):
            raise ValueError(f"A score is a name or a scorer; got {scoring!r}.")
        return _wrap_if_adaptable(CUSTOM_SCORE_NAME, metrics.check_scoring(scoring=scoring))
    if scoring in IN_WORDS:
        return Score(scoring)
    if scoring not in metrics.get_scorer_names():
        raise ValueError(unknown("score", scoring, {*BY_CLASS, *metrics.get_scorer_names()}))
    return _wrap_if_adaptable(scoring, metrics.get_scorer(scoring))


def _wrap_if_adaptable(name: str, scorer: Any) -> Any:
    return Score(name, sklearn_scorer=scorer) if is_adaptable(scorer) else scorer


def with_positive(scorers: Mapping[str, Any], positive: Any) -> dict[str, Any]:
    """Those among the values that are a `Score`, for a data set with this positive class."""
    ours = {name: each for name, each in scorers.items() if isinstance(each, Score)}
    return {name: attrs.evolve(score, positive=positive) for name, score in ours.items()}
