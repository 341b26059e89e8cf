"""Adapts scikit-learn's scorers to a study's positive class and ranking scores.

A scorer has no public way to read or change its metric, so this module uses its attributes.
"""

from copy import copy
from inspect import signature
from typing import Any

from sklearn import metrics

from multitwin.experiments.ranking import should_rank_by_probability

_SCORER_CLASS = type(metrics.get_scorer("accuracy"))
_DEFAULT_POS_LABELS = (1, None)


def _compute_likelihood_ratios(y_true: Any, y_pred: Any, pos_label: Any, sample_weight: Any) -> Any:
    return metrics.class_likelihood_ratios(
        y_true == pos_label,
        y_pred == pos_label,
        sample_weight=sample_weight,
        replace_undefined_by=1.0,  # As in scikit-learn's two scorers.
    )


def _compute_positive_ratio(
    y_true: Any, y_pred: Any, pos_label: Any, sample_weight: Any = None
) -> float:
    return float(_compute_likelihood_ratios(y_true, y_pred, pos_label, sample_weight)[0])


def _compute_negative_ratio(
    y_true: Any, y_pred: Any, pos_label: Any, sample_weight: Any = None
) -> float:
    return float(_compute_likelihood_ratios(y_true, y_pred, pos_label, sample_weight)[1])


# These two metrics take no pos_label, and treat the label that sorts last as positive.
_WITH_POS_LABEL: dict[Any, Any] = {
    metrics.get_scorer("positive_likelihood_ratio")._score_func: _compute_positive_ratio,
    metrics.get_scorer("neg_negative_likelihood_ratio")._score_func: _compute_negative_ratio,
}


def is_adaptable(scorer: Any) -> bool:
    """Whether the positive class or the choice of ranking score can change its value."""
    return isinstance(scorer, _SCORER_CLASS) and (_needs_pos_label(scorer) or _is_ranking(scorer))


def call_adapted(scorer: Any, model: Any, X: Any, y: Any, positive: Any, weights: Any) -> float:
    """Score `model`, with `positive` as `pos_label` unless it is None or the scorer has its own."""
    adapted = copy(scorer)
    if positive is not None and _needs_pos_label(scorer):
        is_averaged = _get_metric_options(scorer).get("average", "binary") != "binary"
        # An average over the classes warns of any pos_label but None, and 1 may be no label.
        pos_label = None if is_averaged and scorer._response_method == "predict" else positive
        adapted._kwargs = scorer._kwargs | {"pos_label": pos_label}
        adapted._score_func = _WITH_POS_LABEL.get(scorer._score_func, scorer._score_func)
    if _is_ranking(scorer) and should_rank_by_probability(model, X):
        adapted._response_method = "predict_proba"
    takes_weights = "sample_weight" in signature(adapted._score_func).parameters
    return float(adapted(model, X, y, sample_weight=weights if takes_weights else None))


def _get_metric_options(scorer: Any) -> dict[str, Any]:
    parameters = signature(scorer._score_func).parameters.values()
    return {parameter.name: parameter.default for parameter in parameters} | dict(scorer._kwargs)


def _needs_pos_label(scorer: Any) -> bool:
    if scorer._score_func in _WITH_POS_LABEL:
        return True
    if "pos_label" in scorer._kwargs | getattr(scorer._score_func, "keywords", {}):
        return False
    options = _get_metric_options(scorer)
    return "pos_label" in options and options["pos_label"] in _DEFAULT_POS_LABELS


def _is_ranking(scorer: Any) -> bool:
    """It accepts either kind of output, as `top_k_accuracy` does, so only their order matters."""
    methods = scorer._response_method
    return not isinstance(methods, str) and {"decision_function", "predict_proba"} <= set(methods)
