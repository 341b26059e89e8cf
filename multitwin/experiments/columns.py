"""The columns of the results table, which ablations write and reports read."""

from typing import Any

PARTS = ("strategy", "learner", "solver", "kernel")
NOISE = ("label_noise", "feature_noise", "class_noise")
PARAM_PREFIX = "param_"
"""Starts the column of each varied parameter, as in scikit-learn's `cv_results_`."""

BEFORE_PARAMS = ("dataset", "model", *PARTS)
BEFORE_SCORES = (*NOISE, "split", "seed")
TIMES = ("fit_time", "predict_time", "final_fit_time", "search_time")
SEARCH = ("chosen", "grid", "sensitivity")
DATA_SET = ("dataset_rows", "dataset_features", "dataset_classes", "dataset_imbalance")
REPEATED_ROWS = "dataset_repeated_rows"
"""Optional in format 2: a results.csv without it has not recorded the count."""
PROTOCOL = ("positive_class", "splitting", "preprocessing", "tuning")
PER_ROW = ("test_rows", "predictions")
AFTER_SCORES = (
    *(*TIMES, "search_candidates", *SEARCH, "error", "score_errors", "warnings"),
    *("preset", "same_as", "is_control", *DATA_SET, REPEATED_ROWS, "ndc_rows", *PROTOCOL),
    *("resumed", "versions", *PER_ROW),
)
FORMAT = "study_format"
"""Only in results.csv, from its second version."""

SINCE_FORMAT_2 = (
    *("class_noise", "final_fit_time", "search_time", "search_candidates", "grid", "sensitivity"),
    *("score_errors", "is_control", *DATA_SET, "ndc_rows", *PROTOCOL),
)
NUMBERS = (
    "label_noise",
    "feature_noise",
    *TIMES,
    "search_candidates",
    *DATA_SET,
    REPEATED_ROWS,
    "ndc_rows",
)
FLAGS = ("is_control", "resumed")


def is_score(column: Any) -> bool:
    """Whether a column is free to hold a scorer's values."""
    fixed = column in (*BEFORE_PARAMS, *BEFORE_SCORES, *AFTER_SCORES, FORMAT)
    return not fixed and not str(column).startswith(PARAM_PREFIX)
