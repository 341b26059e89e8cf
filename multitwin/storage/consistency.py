"""Checks that the pieces of a loaded model fit together, before any row is scored."""

from typing import Any

import attrs
import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from multitwin.estimators.kernel_choice import kernel_of
from multitwin.estimators.parameters import check_parameters
from multitwin.files.dataset import Layout
from multitwin.files.preprocessing import Preprocessor
from multitwin.model.fitted import Evaluation, Fitted
from multitwin.model.planes import LinearPlanes, is_array, require
from multitwin.storage import schema
from multitwin.storage.classes import name_of

_TRANSFORMERS = [name for name, state in schema.STATE.items() if "output" in state]


def steps_of(model: Any) -> list[Any]:
    """What a row goes through, in a model that a file can hold. A search comes before its best."""
    if type(model) is Pipeline:
        *before, last = (step for _, step in model.steps)
        transformers = [each for step in before for each in _transformers_in(step)]
        return [*transformers, *steps_of(last)]
    if name_of(model) == "TwinClassifierCV":
        check_is_fitted(model)
        return [model, *steps_of(model.best_estimator_)]
    if name_of(model) not in ("TwinClassifier", "MultiLabelTwinClassifier"):
        raise _refusal(model)
    return [model]


def _transformers_in(step: Any) -> list[Any]:
    if type(step) is Pipeline:
        return [each for _, inner in step.steps for each in _transformers_in(inner)]
    if step in (None, "passthrough"):
        return []
    if name_of(step) not in _TRANSFORMERS:
        raise _refusal(step)
    return [step]


def _refusal(step: Any) -> ValueError:
    return ValueError(
        f"A model file cannot hold a {type(step).__name__}. It holds a TwinClassifier, "
        "TwinClassifierCV or MultiLabelTwinClassifier, alone or in a Pipeline after any of "
        f"{', '.join(_TRANSFORMERS)}. Store anything else with pickle or joblib."
    )


def check_model(model: Any, layout: Layout | None) -> None:
    *before, final = steps = steps_of(model)
    for step in steps:
        _check_inputs(step)
    _check_classifier(final)
    for at, step in enumerate(before):
        width = _checked_width(step, has_imputer=any(map(_is_imputer, steps[at:])))
        require(width == steps[at + 1].n_features_in_, "the number of features")
        require(
            np.array_equal(getattr(step, "classes_", final.classes_), final.classes_), "classes"
        )
    if layout is not None:
        first, stop = layout.index_range or (0, len(layout.features))
        require(first in (0, 1) and stop - first == steps[0].n_features_in_, "the file's columns")


def _check_inputs(estimator: Any) -> None:
    count = estimator.n_features_in_
    require(type(count) is int and count > 0, "the number of features")
    if hasattr(estimator, "feature_names_in_"):
        names = estimator.feature_names_in_
        require(is_array(names, object, count), "feature names")
        require(len({name for name in names if isinstance(name, str)}) == count, "feature names")


def _is_imputer(step: Any) -> bool:
    return name_of(step) == "SimpleImputer"


def _checked_width(step: Any, *, has_imputer: bool) -> int:
    """How many columns a step passes on. Only an imputer, there or later, can drop one of NaN."""
    if isinstance(step, Preprocessor):
        _check_preprocessor(step)
        return step.n_features_out
    if name_of(step) not in _TRANSFORMERS:
        return int(step.n_features_in_)
    for field in schema.STATE[type(step).__name__]:
        # A field that a file lacks raises AttributeError.
        if field.endswith("_") and not field.startswith(("n_", "feature_names")):
            values = getattr(step, field)
            if values is not None:
                require(values.shape == (step.n_features_in_,), field)
                require(has_imputer or np.isfinite(values).all(), field)
    return len(step.get_feature_names_out()) if _is_imputer(step) else int(step.n_features_in_)


def _check_preprocessor(steps: Preprocessor) -> None:
    text = [encoding.position for encoding in steps.encodings_]
    count = steps.n_features_in_
    if layout := steps.layout_:
        require(len(set(layout.columns)) == len(layout.columns) == count, "preparation")
        count = len(layout.features)
        require(len(set(layout.features)) == count, "preparation")
        named = set(layout.text)
        require(text == [at for at in range(count) if layout.features[at] in named], "preparation")
    require(steps.scaling_.width + len(set(text)) == count, "preparation")
    require(all(0 <= position < count for position in text), "preparation")


def _check_classifier(classifier: Any) -> None:
    check_parameters(classifier)
    kernel_of(classifier)
    classes, fitted = classifier.classes_, classifier.fitted_
    require(isinstance(classes, np.ndarray), "classes")
    fitted.check_arrays(classifier.n_features_in_, len(classes))
    fitted.learner.check()
    for value in attrs.astuple(getattr(fitted.planes, "linear", fitted.planes), recurse=False):
        numbers = value.data if sparse.issparse(value) else value
        require(not isinstance(numbers, np.ndarray) or np.isfinite(numbers).all(), "NaN or inf")
    if isinstance(fitted, Fitted):
        require(classes.ndim == 1 and len(classes) > 1, "classes")
        fitted.strategy.check()
        _check_strategy(fitted, len(classes))


def _check_strategy(fitted: Fitted, n_classes: int) -> None:
    """Only a strategy knows what planes and state it needs, so let it decide on flat planes."""
    count, present = len(fitted.norms), int(fitted.present.sum())
    require(present == 1 or count >= fitted.strategy.plane_count(present), "too few planes")
    flat = attrs.evolve(fitted, planes=LinearPlanes(np.zeros((count, 1)), fitted.planes.intercept))
    scores = flat.scores(Evaluation(flat, np.zeros((1, 1))))
    require(scores.shape == (1, n_classes), "the planes and the strategy")
