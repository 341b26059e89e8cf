"""Section 5.1 of Du et al. (2021): 70/30 splits, and tuning by cross-validation on the 70."""

from collections.abc import Mapping
from typing import Any

import attrs

from multitwin import build
from multitwin.estimators.multisvm import MultiSVM
from multitwin.estimators.tuning import TwinClassifierCV

_PENALTIES = {
    "multi-svm": ["c"],
    "mtpmsvm": ["learner__c", "learner__nu"],
    "twin-ksvc": ["learner__c", "learner__c_rest"],
    "mnp-ksvc": ["learner__c", "learner__c_rest", "learner__nu"],
}
_WITH_EPSILON = ("twin-ksvc", "mnp-ksvc")


@attrs.frozen
class Effort:
    repeats: int
    folds: int
    exponents: range
    """Penalties and gamma are 2 to these powers. The paper's γ is 1/gamma: the same set."""
    epsilons: tuple[float, ...]

    def grid(self, model: str, kernel: str) -> dict[str, list[float]]:
        names = [*_PENALTIES.get(model, ["learner__c"]), *(["gamma"] if kernel == "rbf" else [])]
        grid = {name: [2.0**exponent for exponent in self.exponents] for name in names}
        if model in _WITH_EPSILON:
            grid["learner__epsilon"] = list(self.epsilons)
        return grid

    def tuned(self, model: str, kernel: str) -> TwinClassifierCV:
        base = MultiSVM(kernel=kernel) if model == "multi-svm" else build(model, kernel=kernel)
        return TwinClassifierCV(base, param_grid=self.grid(model, kernel), cv=self.folds)

    def describe(self) -> str:
        return (
            f"Stratified 70/30 splits: {self.repeats}. Features are scaled to [-1, 1], and "
            f"parameters chosen by {self.folds}-fold cross-validation, on the training rows alone. "
            f"Penalties and gamma take {len(self.exponents)} values from 2^{self.exponents[0]} to "
            f"2^{self.exponents[-1]}, and epsilon {len(self.epsilons)} from {self.epsilons[0]} to "
            f"{self.epsilons[-1]}. The search is adaptive, so it visits only part of that grid."
        )


FULL = Effort(10, 10, range(-6, 7), tuple(tenths / 10 for tenths in range(1, 10)))
QUICK = Effort(1, 3, range(-6, 7, 3), (0.1, 0.5, 0.9))

type Published = Mapping[str, Mapping[str, Mapping[str, tuple[float, float]]]]


@attrs.frozen
class Paper:
    title: str
    models: tuple[str, ...]
    note: str
    published: Published = attrs.Factory(dict)
    """(mean, std) by kernel, data set and model."""
    extras: Mapping[str, Any] = attrs.Factory(dict)
    """Further columns: each makes an estimator from `kernel=`."""

    def estimators(self, kernel: str, effort: Effort) -> dict[str, Any]:
        theirs = {model: effort.tuned(model, kernel) for model in self.models}
        return theirs | {name: make(kernel=kernel) for name, make in self.extras.items()}
