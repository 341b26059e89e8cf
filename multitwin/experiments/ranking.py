"""Which output of a fitted classifier ranks rows by class, for scores such as ROC AUC."""

from copy import copy
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, NuSVC

from multitwin import TwinClassifier
from multitwin.estimators.pipelines import final_step, transformed
from multitwin.runtime.arrays import Floats


def should_rank_by_probability(model: Any, X: Any) -> bool:
    """Whether `model` is a twin model whose `decision_function` would rank the rows of X poorly.

    A strategy's class scores need only pick a row's class, so they may be votes or an elimination
    order. Even margins rank worse than probabilities, which also weigh the rival classes. With two
    classes, probabilities follow the margin and add only ties, so they replace only bare votes.
    """
    if not isinstance(_unwrap_model(model)[0], TwinClassifier):
        return False
    if len(model.classes_) > 2:
        return True
    values = model.decision_function(X)
    return bool(values.any() and (2 * values == np.round(2 * values)).all())  # A tie may be ½.


def compute_decision_scores(model: Any, X: Any) -> Floats:
    """`decision_function` with one column for each class, and with margins for `SVC`'s votes."""
    values, class_count = np.asarray(model.decision_function(X)), len(model.classes_)
    if values.ndim == 1:
        return np.column_stack([-values, values])
    if values.shape[1] != class_count or _is_pairwise_shape(model):
        raise ValueError("decision_function does not give one column for each class.")
    classifier, pipelines = _unwrap_model(model)
    if not isinstance(classifier, SVC | NuSVC):
        return values
    for pipeline in pipelines:
        X = transformed(pipeline, X)
    return _compute_worst_margins(classifier, X)


def _compute_worst_margins(svc: Any, X: Any) -> Floats:
    """Each class's smallest margin over any other class."""
    pair_margins = copy(svc).set_params(decision_function_shape="ovo").decision_function(X)
    worst_margins = np.full((len(svc.classes_), len(pair_margins)), np.inf)
    first, second = np.triu_indices(len(svc.classes_), 1)
    np.minimum.at(worst_margins, first, pair_margins.T)
    np.minimum.at(worst_margins, second, -pair_margins.T)
    return worst_margins.T


def _unwrap_model(model: Any) -> tuple[Any, list[Pipeline]]:
    """The classifier inside any searches and pipelines, and those pipelines, outermost first."""
    pipelines = []
    while True:
        if isinstance(model, Pipeline):
            pipelines.append(model)
            _, model = final_step(model)
        elif hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        else:
            return model, pipelines


def _is_pairwise_shape(model: Any) -> bool:
    """`SVC` can give a column for each pair, which the shape does not show for three classes."""
    params = getattr(model, "best_estimator_", model).get_params()
    return any(params[name] == "ovo" for name in params if name.endswith("decision_function_shape"))
