"""Brings the description in an older file up to the current format, one version at a time."""

from collections.abc import Callable
from typing import Any

from multitwin.storage.schema import FORMAT_VERSION


def migrated(description: Any, version: int) -> Any:
    for older in range(version, FORMAT_VERSION):
        description = _everywhere(_STEPS[older], description)
    return description


def _from_version_1(node: Any) -> Any:
    """Version 2 says which parameters were set, and which columns a linear model uses."""
    match node:
        case ["part", str(kind), str(name), dict(parameters)]:
            return ["part", kind, name, parameters, []]
        case ["object", "TwinClassifier", dict(parameters), dict(state)]:
            return ["object", "TwinClassifier", parameters, state | {"given": ["tuple", []]}]
        case ["record", "LinearPlanes", dict(fields)]:
            return ["record", "LinearPlanes", fields | {"columns": None}]
    return node


def _from_version_2(node: Any) -> Any:
    """Version 3 has dates, a table's conventions, and a preparation that chooses columns."""
    match node:
        case ["record", "Layout", dict(fields)]:
            unknown = dict.fromkeys(("date_order", "decimal", "delimiter"))
            return ["record", "Layout", fields | {"dates": ["tuple", []]} | unknown]
        case ["object", "Preprocessor", dict(parameters), dict(state)]:
            parameters, state = parameters | {"keep": "all"}, state | {"layout_": None}
            return ["object", "Preprocessor", parameters, state]
    return node


def _from_version_3(node: Any) -> Any:
    """Version 4 holds a kernel as a plugin's part, and each plane's route."""
    match node:
        case ["record", "Kernel", dict(fields)]:
            name = fields["name"]
            return ["part", "kernel", name, {k: fields[k] for k in _KERNEL_PARAMETERS[name]}, []]
        case ["record", "Fitted", dict(fields)]:
            unknown = [["tuple", []]] * len(fields["solvers"][1])
            return ["record", "Fitted", fields | {"routes": ["list", unknown]}]
    return node


def _from_version_4(node: Any) -> Any:
    """Version 5 has metrics, probabilities, time limits, and scikit-learn's scalers and imputer."""
    match node:
        case ["record", "Fitted", dict(fields)]:
            return ["record", "Fitted", fields | {"metric": None, "temperature": None}]
        case ["object", str(name), dict(parameters), dict(state)] if name in _NEW_IN_VERSION_5:
            return ["object", name, parameters | _NEW_IN_VERSION_5[name], state]
    return node


def _from_version_5(node: Any) -> Any:
    """Version 6 has unlabelled rows, multi-label models, and planes on a kernel's own features."""
    match node:
        case ["object", "TwinClassifier", dict(parameters), dict(state)]:
            return ["object", "TwinClassifier", parameters | {"unlabelled": None}, state]
    return node


def _from_version_6(node: Any) -> Any:
    """Version 7 has a search's grid and the time of its last fit. An older search has neither."""
    return node


def _from_version_7(node: Any) -> Any:
    """Version 8 has a calibrator in place of a temperature, and scaling that clips outliers."""
    match node:
        case ["record", "Fitted", dict(fields)]:
            others = {name: value for name, value in fields.items() if name != "temperature"}
            values = _NEUTRAL_CALIBRATOR | {"temperature": fields["temperature"]}
            calibrator = None if values["temperature"] is None else ["record", "Calibrator", values]
            return ["record", "Fitted", others | {"calibrator": calibrator}]
        case ["record", "Scaling" | "SparseScaling" as name, dict(fields)]:
            return ["record", name, fields | {"bounds": None}]
        case ["object", "MultiLabelTwinClassifier" as name, dict(parameters), dict(state)]:
            state = {key: value for key, value in state.items() if key != "classes_"}  # Derived.
            return ["object", name, parameters, state]
    return node


_NEW_IN_VERSION_5: dict[str, dict[str, Any]] = {
    "TwinClassifier": {"metric": None, "probability": False},
    "TwinClassifierCV": {"time_limit": None},
}
_NEUTRAL_CALIBRATOR: dict[str, Any] = {
    "slope": 1.0,
    "offsets": ["tuple", [0.0]],
    "log_priors": ["tuple", [0.0]],
    "density_gamma": None,
    "density_threshold": None,
}
_KERNEL_PARAMETERS = {
    "linear": (),
    "precomputed": (),
    "rbf": ("gamma",),
    "laplacian": ("gamma",),
    "poly": ("gamma", "degree", "coef0"),
}
_STEPS = {
    1: _from_version_1,
    2: _from_version_2,
    3: _from_version_3,
    4: _from_version_4,
    5: _from_version_5,
    6: _from_version_6,
    7: _from_version_7,
}


def _everywhere(step: Callable[[Any], Any], node: Any) -> Any:
    if isinstance(node, dict):
        return {name: _everywhere(step, child) for name, child in node.items()}
    if isinstance(node, list):
        return step([_everywhere(step, child) for child in node])
    return node
