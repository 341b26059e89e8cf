"""How an ablation tunes its models: all by the same score, on the same folds and grid."""

from collections.abc import Mapping
from typing import Any, Self

import attrs
from sklearn.svm import SVC

from multitwin import TwinClassifier, TwinClassifierCV
from multitwin.estimators.building import full_name, parameter_names
from multitwin.estimators.kernel_choice import SHARED_DEFAULTS, declared_kernel
from multitwin.experiments.baselines import TunedSVC, in_svc_names
from multitwin.experiments.scores import LOG_LOSS, Score, scorer_for

_FOR_BASELINES = ("cv", "scoring", "search", "time_limit", "random_state")


@attrs.frozen
class Tuning:
    options: dict[str, Any]
    """`TwinClassifierCV`'s."""
    grid: Mapping[str, list[Any]]
    """If it is empty, each part has its own."""

    @classmethod
    def asked(cls, tune: Any, grid: Mapping[str, list[Any]]) -> Self | None:
        if not (tune or tune == {} or grid):
            return None
        options = dict(tune) if isinstance(tune, Mapping) else {}
        if grid and options.get("param_grid") is not None:
            raise ValueError("Give grid, or a param_grid in tune, but not both.")
        scoring = options.get("scoring")
        if scoring == "accuracy":  # The tuner's default, and its quickest.
            del options["scoring"]
        elif scoring is not None and isinstance(scorer := scorer_for(scoring), Score):
            options["scoring"] = scorer
        return cls(options | {"n_jobs": 1}, grid)

    def of_twin(self, model: TwinClassifier, axes: list[str]) -> TwinClassifierCV | None:
        """None if the grid leaves it nothing to search, as with `of_baseline`."""
        # An axis must keep its value, and the tuner does not search what is tied to itself.
        fixed = [full_name(name, model) for name in axes]
        tied = (self.options.get("tied") or {}) | {name: name for name in fixed}
        options: dict[str, Any] = self.options | {"tied": tied}
        if self.grid:
            usable = _usable(self.grid, model, parameter_names(model))
            options["param_grid"] = {full_name(name, model): usable[name] for name in usable}
            if options["param_grid"].keys() <= set(fixed):
                return None
        return TwinClassifierCV(model, **options)

    def of_baseline(self, model: Any) -> Any:
        options = {name: self.options[name] for name in _FOR_BASELINES if name in self.options}
        if options.get("scoring") == Score(LOG_LOSS):
            raise ValueError(
                f"{type(model).__name__} has no probabilities, so it cannot be tuned by "
                f"{LOG_LOSS}. Tune by another score, or leave that baseline out."
            )
        is_svc = isinstance(model, SVC)
        if is_svc and not self.grid:
            return TunedSVC(model.kernel, options.get("cv", 5), options.get("scoring"))
        if self.grid:
            grid = in_svc_names(self.grid) if is_svc else _bare(self.grid)
            options["param_grid"] = _usable(grid, model, set(model.get_params()))
            if not options["param_grid"]:
                return None
        return TwinClassifierCV(model, n_jobs=1, **options)


def _bare(grid: Mapping[str, list[Any]]) -> dict[str, list[Any]]:
    return {name.removeprefix("learner__"): values for name, values in grid.items()}


def _usable(grid: Mapping[str, list[Any]], model: Any, known: set[str]) -> dict[str, list[Any]]:
    """Less the parameters that the model lacks, and those that its kernel ignores."""
    ignored = set(SHARED_DEFAULTS) - set(declared_kernel(model.kernel).parameters())
    return {name: values for name, values in grid.items() if name in known - ignored}
