"""Binds the names in `schema.py` to today's classes. A refactor changes this file, never that."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from multitwin.contracts.given import given, mark_given
from multitwin.storage import schema, steps

# Each is imported only for a model that has one.
_HOMES = {
    "Fitted": "multitwin.model.fitted",
    "PlaneReport": "multitwin.model.fitted",
    "LabelFit": "multitwin.model.labels",
    "FeaturePlanes": "multitwin.model.planes",
    "LinearPlanes": "multitwin.model.planes",
    "KernelPlanes": "multitwin.model.planes",
    "Calibrator": "multitwin.model.probability",
    "Metric": "multitwin.model.metric",
    "Scaling": "multitwin.files.scaling",
    "SparseScaling": "multitwin.files.scaling",
    "Encoding": "multitwin.files.encoding",
    "Layout": "multitwin.files.dataset",
    "TwinClassifier": "multitwin",
    "MultiLabelTwinClassifier": "multitwin",
    "TwinClassifierCV": "multitwin",
    "Preprocessor": "multitwin.files",
    "Pipeline": "sklearn.pipeline",
    "StandardScaler": "sklearn.preprocessing",
    "MinMaxScaler": "sklearn.preprocessing",
    "MaxAbsScaler": "sklearn.preprocessing",
    "RobustScaler": "sklearn.preprocessing",
    "Normalizer": "sklearn.preprocessing",
    "SimpleImputer": "sklearn.impute",
    "KFold": "sklearn.model_selection",
    "StratifiedKFold": "sklearn.model_selection",
    "GroupKFold": "sklearn.model_selection",
    "StratifiedGroupKFold": "sklearn.model_selection",
    "ShuffleSplit": "sklearn.model_selection",
    "StratifiedShuffleSplit": "sklearn.model_selection",
    "LeaveOneOut": "sklearn.model_selection",
}


def class_named(name: str) -> Any:
    return getattr(import_module(_HOMES[name]), name)


def name_of(value: object) -> str | None:
    """The name under which a file holds this value's class, if it can."""
    name = type(value).__name__
    return name if name in _HOMES and class_named(name) is type(value) else None


def fields_of(name: str, record: Any) -> dict[str, Any]:
    return {field: getattr(record, field) for field in schema.RECORDS[name]}


def parameters_of(name: str, value: Any) -> dict[str, Any]:
    return {parameter: getattr(value, parameter) for parameter in schema.PARAMETERS[name]}


def state_of(name: str, value: Any) -> dict[str, Any]:
    known = schema.STATE.get(name, {})
    state = {key: item for key, item in vars(value).items() if key in known}
    if "given" in known:
        state["given"] = tuple(sorted(given(value)))
    if "output" in known:
        state |= steps.hidden_state(value)
    return state


def restore(name: str, parameters: Mapping[str, Any], state: dict[str, Any]) -> Any:
    value = class_named(name)(**parameters)
    if "given" in state:
        mark_given(value, state.pop("given"))
    if "output" in state:
        steps.restore_hidden_state(value, state)
    vars(value).update(state)
    return value
