"""What every strategy must do."""

from itertools import product

import numpy as np

from multitwin.contracts import Strategy
from multitwin.estimators.classifier import TwinClassifier
from multitwin.testing.checks import case, check_classifier, clusters, declared, require


def check_strategy(strategy: str | Strategy | type[Strategy]) -> None:
    """Check that its planes cover every class, and that it decides easy problems rightly."""
    part = declared("strategy", strategy)
    for n_classes, learner in product((2, 3, 5), ("twsvm", "mnp")):
        with case(f"With {n_classes} classes and the learner {learner!r}"):
            model = TwinClassifier(part, learner)
            _check_plan(model.fit(*clusters(n_classes)), part, n_classes)
            for rule in "margin", "published":
                check_classifier(model.set_params(rule=rule), n_classes)


def _check_plan(model: TwinClassifier, strategy: Strategy, n_classes: int) -> None:
    planes = model.planes_
    missing = set(range(n_classes)).difference(*(plane.own + plane.other for plane in planes))
    require(not missing, f"no plane names the classes {sorted(missing)}.")
    promised = strategy.plane_count(n_classes)
    require(promised <= len(planes), f"plane_count is {promised}, but plan lists {len(planes)}.")
    for name, value in model.fitted_.state.items():
        numeric = isinstance(value, np.ndarray) and value.dtype.kind in "biuf"
        require(numeric, f"its state {name!r} cannot be saved, as it is no numeric array.")
