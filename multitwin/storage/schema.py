"""The model format, version 8: each kind of thing that a file holds, and its fields.

Nothing here follows from a class or a library. To change it, raise `FORMAT_VERSION` and add a
step to `migrations.py`.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

FORMAT_VERSION = 8

type Arrays = Sequence[NDArray[Any]]
type NodeKind = Callable[[Any, Arrays], bool]
"""Says whether a node of the JSON description, which may refer to the arrays, is of some kind."""


def _plain(*types: type) -> NodeKind:
    return lambda node, _: type(node) in types


def _tagged(*opening: str) -> NodeKind:
    return lambda node, _: isinstance(node, list) and node[: len(opening)] == list(opening)


def _either(*kinds: NodeKind) -> NodeKind:
    return lambda node, arrays: any(kind(node, arrays) for kind in kinds)


def _array(dtype: str) -> NodeKind:
    return lambda node, arrays: _tagged("array")(node, arrays) and arrays[node[1]].dtype == dtype


def _many(tag: str, item: NodeKind) -> NodeKind:
    """A "list" or a "tuple" of items."""
    return lambda node, arrays: (
        _tagged(tag)(node, arrays) and all(item(each, arrays) for each in node[1])
    )


def _anything(node: Any, arrays: Arrays) -> bool:
    return True


_NONE, _FLAG, _INTEGER, _TEXT = (_plain(each) for each in (type(None), bool, int, str))
_NUMBER = _plain(int, float)
_FLOATS, _INTEGERS = _array("float64"), _array("int64")
_TEXTS = _many("tuple", _TEXT)
_DICT = _tagged("dict")
_BOUNDS = _either(_NONE, _FLOATS)
_PLANES = _either(*(_tagged("record", f"{kind}Planes") for kind in ("Linear", "Feature", "Kernel")))

# Written as ["record", name, fields]. Every field is present.
RECORDS: dict[str, dict[str, NodeKind]] = {
    "Fitted": {
        "strategy": _tagged("part", "strategy"),
        "learner": _tagged("part", "learner"),
        "rule": _TEXT,
        "state": _DICT,
        "present": _array("bool"),
        "planes": _PLANES,
        "norms": _FLOATS,
        "roles": _array("int8"),
        "solvers": _many("list", _TEXT),
        "routes": _many("list", _TEXTS),
        "levels": _many("list", _many("list", _NUMBER)),
        "objectives": _FLOATS,
        "residuals": _FLOATS,
        "iterations": _INTEGERS,
        "metric": _either(_NONE, _tagged("record", "Metric")),
        "calibrator": _either(_NONE, _tagged("record", "Calibrator")),
    },
    "Calibrator": {
        "temperature": _NUMBER,
        "slope": _NUMBER,
        "offsets": _many("tuple", _NUMBER),
        "log_priors": _many("tuple", _NUMBER),
        "density_gamma": _either(_NONE, _NUMBER),
        "density_threshold": _either(_NONE, _NUMBER),
    },
    "LabelFit": {
        "learner": _tagged("part", "learner"),
        "rule": _TEXT,
        "constant": _INTEGERS,
        "planes": _PLANES,
        "norms": _FLOATS,
        "thresholds": _FLOATS,
        "reports": _many("list", _tagged("record", "PlaneReport")),
    },
    "PlaneReport": {
        "own": _many("tuple", _INTEGER),
        "other": _many("tuple", _INTEGER),
        "solver": _TEXT,
        "route": _TEXTS,
        "objective": _NUMBER,
        "residual": _NUMBER,
        "iterations": _INTEGER,
        "levels": _many("tuple", _NUMBER),
        "blind": _FLAG,
    },
    "Metric": {"columns": _INTEGERS, "factor": _FLOATS, "importances": _FLOATS},
    "LinearPlanes": {"coef": _FLOATS, "intercept": _FLOATS, "columns": _either(_NONE, _INTEGERS)},
    "FeaturePlanes": {
        "kernel": _tagged("part", "kernel"),
        "linear": _tagged("record", "LinearPlanes"),
    },
    "KernelPlanes": {
        "kernel": _tagged("part", "kernel"),
        "points": _either(_FLOATS, _INTEGERS, _tagged("csr")),
        "support": _INTEGERS,
        "indptr": _INTEGERS,
        "indices": _INTEGERS,
        "coefficients": _FLOATS,
        "mixing": _FLOATS,
        "intercept": _FLOATS,
        "single": _FLAG,
    },
    "Scaling": {"fill": _FLOATS, "scale": _FLOATS, "offset": _FLOATS, "bounds": _BOUNDS},
    "SparseScaling": {"width": _INTEGER, "columns": _INTEGERS, "scale": _FLOATS, "bounds": _BOUNDS},
    "Encoding": {"position": _INTEGER, "categories": _TEXTS, "fill": _TEXT},
    "Layout": {
        "columns": _TEXTS,
        "features": _TEXTS,
        "text": _TEXTS,
        "target": _either(_NONE, _TEXT),
        "has_header": _FLAG,
        "index_range": _either(_NONE, _many("tuple", _INTEGER)),
        "dates": _TEXTS,
        "date_order": _either(_NONE, _TEXT),
        "decimal": _either(_NONE, _TEXT),
        "delimiter": _either(_NONE, _TEXT),
    },
}

# Written as ["object", name, parameters, state]. Every parameter is present, as the user gave it.
_FOLDS = ("n_splits", "shuffle", "random_state")
_SHUFFLES = ("n_splits", "test_size", "train_size", "random_state")
PARAMETERS: dict[str, tuple[str, ...]] = {
    "TwinClassifier": (
        *("strategy", "learner", "solver", "kernel", "gamma", "degree", "coef0", "kernel_form"),
        *("landmarks", "rule", "class_weight", "tol", "max_iter", "cache_size", "n_jobs"),
        *("random_state", "verbose", "metric", "probability", "unlabelled"),
    ),
    "MultiLabelTwinClassifier": (
        *("learner", "solver", "kernel", "gamma", "degree", "coef0", "kernel_form", "landmarks"),
        *("rule", "class_weight", "tol", "max_iter", "cache_size", "n_jobs", "random_state"),
    ),
    "TwinClassifierCV": (
        *("estimator", "strategy", "learner", "kernel", "param_grid", "tied", "search", "cv"),
        *("scoring", "n_jobs", "random_state", "verbose", "time_limit"),
    ),
    "Preprocessor": ("keep",),
    "Pipeline": ("steps",),  # Not `memory`: no file should get to choose a folder of pickles.
    "StandardScaler": ("copy", "with_mean", "with_std"),
    "MinMaxScaler": ("feature_range", "copy", "clip"),
    "MaxAbsScaler": ("copy", "clip"),
    "RobustScaler": ("with_centering", "with_scaling", "quantile_range", "copy", "unit_variance"),
    "Normalizer": ("norm", "copy"),
    "SimpleImputer": (
        *("missing_values", "strategy", "fill_value", "copy", "add_indicator"),
        "keep_empty_features",
    ),
    "KFold": _FOLDS,
    "StratifiedKFold": _FOLDS,
    "GroupKFold": _FOLDS,
    "StratifiedGroupKFold": _FOLDS,
    "ShuffleSplit": _SHUFFLES,
    "StratifiedShuffleSplit": _SHUFFLES,
    "LeaveOneOut": (),
}

# An object that was not fitted has none of these but `given`, the parameters that were set, and
# `output`, the kind of table that `set_output` asked for.
_INPUTS = {"n_features_in_": _INTEGER, "feature_names_in_": _tagged("objects")}
_STEP = {**_INPUTS, "output": _either(_NONE, _TEXT)}
_VALUES = _either(_tagged("array"), _tagged("objects"))
_BY_COLUMN = _either(_NONE, _tagged("array"))
_ROWS_SEEN = {"n_samples_seen_": _either(_NUMBER, _tagged("array"))}
STATE: dict[str, dict[str, NodeKind]] = {
    "TwinClassifier": {
        **_INPUTS,
        "given": _TEXTS,
        "classes_": _VALUES,
        "fitted_": _tagged("record", "Fitted"),
    },
    "MultiLabelTwinClassifier": {
        **_INPUTS,
        "given": _TEXTS,
        "fitted_": _tagged("record", "LabelFit"),
    },
    "TwinClassifierCV": {
        **_INPUTS,
        "classes_": _VALUES,
        "cv_results_": _DICT,
        "n_splits_": _INTEGER,
        "best_index_": _INTEGER,
        "best_params_": _DICT,
        "best_score_": _NUMBER,
        "best_grid_": _DICT,
        "refit_time_": _NUMBER,
        "best_estimator_": _either(
            _tagged("object", "TwinClassifier"), _tagged("object", "Pipeline")
        ),
    },
    "Preprocessor": {
        **_STEP,
        "layout_": _either(_NONE, _tagged("record", "Layout")),
        "encodings_": _many("tuple", _tagged("record", "Encoding")),
        "scaling_": _either(_tagged("record", "Scaling"), _tagged("record", "SparseScaling")),
    },
    "StandardScaler": _STEP | _ROWS_SEEN | dict.fromkeys(("mean_", "var_", "scale_"), _BY_COLUMN),
    "MinMaxScaler": {
        **_STEP,
        **_ROWS_SEEN,
        **dict.fromkeys(("min_", "scale_", "data_min_", "data_max_", "data_range_"), _BY_COLUMN),
    },
    "MaxAbsScaler": _STEP | _ROWS_SEEN | dict.fromkeys(("max_abs_", "scale_"), _BY_COLUMN),
    "RobustScaler": _STEP | dict.fromkeys(("center_", "scale_"), _BY_COLUMN),
    "Normalizer": _STEP,
    "SimpleImputer": {
        **_STEP,
        "statistics_": _VALUES,
        "dtype": _TEXT,
        "indicated": _either(_NONE, _tagged("array")),
    },
}


def check_record(name: str, fields: Mapping[str, Any], arrays: Arrays) -> None:
    if set(fields) != set(RECORDS[name]):
        raise ValueError(f"its {name} does not have the fields {list(RECORDS[name])}")
    _check_kinds(name, fields, RECORDS[name], arrays)


def check_object(
    name: str, parameters: Mapping[str, Any], state: Mapping[str, Any], arrays: Arrays
) -> None:
    if set(parameters) != set(PARAMETERS[name]):
        raise ValueError(f"its {name} does not have the parameters {list(PARAMETERS[name])}")
    # Version 1 also kept any fitted attribute that a user had added.
    added = [key for key in state if key.endswith("_") and not key.startswith("_")]
    _check_kinds(name, state, dict.fromkeys(added, _anything) | STATE.get(name, {}), arrays)


def _check_kinds(
    name: str, nodes: Mapping[str, Any], kinds: Mapping[str, NodeKind], arrays: Arrays
) -> None:
    for field, node in nodes.items():
        if field not in kinds or not kinds[field](node, arrays):
            raise ValueError(f"{field} of its {name} is unknown or has the wrong type")
