"""A classifier that tunes itself by cross-validation."""

from multitwin.estimators.tuning.estimator import TwinClassifierCV

__all__ = ["TwinClassifierCV"]
