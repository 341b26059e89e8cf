"""From rows, a strategy and a learner to a fitted model. Other folders import only these names."""

from multitwin.training.options import FitOptions
from multitwin.training.trainer import Start
from multitwin.training.training_set import TrainingSet

__all__ = ["FitOptions", "Start", "TrainingSet"]
