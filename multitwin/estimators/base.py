"""What multitwin's estimators add to scikit-learn's `BaseEstimator`."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Self

import attrs
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metadata_routing import AutoRequestMixin

from multitwin import registry
from multitwin.contracts import Part
from multitwin.contracts.given import given, mark_given, named_in_call
from multitwin.errors import PluginError, unknown
from multitwin.estimators.kernel_choice import SHARED_DEFAULTS, is_precomputed
from multitwin.estimators.strategy_choice import is_auto, resolve_strategy


class CarriesRegistered:
    """Pickles run-time parts too, for a process that does not know their names.

    A fitted model takes those that it names. An unfitted one takes all, since a grid may name one
    only once the model has reached a worker.
    """

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())  # type: ignore[call-overload]

        def is_wanted(name: str) -> bool:
            return not state.keys() & {"classes_", "fitted_"} or name in _texts_in(state)

        if registered := registry.export_registered(is_wanted):
            state["_registered"] = registered
        return state  # type: ignore[no-any-return]

    def __setstate__(self, state: dict[str, Any]) -> None:
        registry.adopt_registered(state.pop("_registered", {}))
        super().__setstate__(state)  # type: ignore[misc]

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin


class Composed(CarriesRegistered, AutoRequestMixin, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier with parts. It knows which parameters were set, in the constructor or since."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        return mark_given(object.__new__(cls), named_in_call(cls, args, kwargs))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep=deep)
        if deep:
            for kind in registry.CONTRACTS:
                if part := self._part(kind):
                    params |= {f"{kind}__{k}": v for k, v in _own_parameters(part).items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A part is chosen before its own parameters, such as `learner__c`."""
        own = self._get_param_names()
        changes = {key: value for key, value in params.items() if key in own}
        for key, value in params.items():
            if key in own:
                continue
            owner, _, name = key.partition("__")
            current = changes.get(owner, getattr(self, owner, None))
            if owner in own and hasattr(current, "set_params"):
                # A copy, since a fitted model or another candidate may hold the same object.
                changes[owner] = clone(current).set_params(**{name: value})
            elif owner in own and owner in registry.CONTRACTS and not callable(current):
                changes[owner] = _with_parameter(self._resolve_part(owner, current), name, value)
            else:
                raise ValueError(unknown("parameter", key, self.get_params()))
        self.__dict__.update(changes)
        return mark_given(self, given(self).union(changes))

    def __sklearn_clone__(self) -> Self:
        twin: Self = super().__sklearn_clone__()
        return mark_given(twin, given(self))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.pairwise = True, is_precomputed(self.kernel)
        return tags

    def _part(self, kind: str) -> Part | None:
        """A part, or None for junk, which scikit-learn requires to be tolerated until `fit`."""
        with suppress(PluginError):
            part: Part = self._resolve_part(kind, getattr(self, kind, None))
            return part
        return None

    def _resolve_part(self, kind: str, choice: Any) -> Any:
        if kind == "strategy" and is_auto(choice):
            return resolve_strategy(choice, self.learner, self.kernel)
        return registry.resolve(kind, choice)

    def _warn_unfinished(self, subject: str, residual: float, iterations: int, depth: int) -> None:
        """`depth` counts the calls since the user's."""
        is_capped = iterations >= self.max_iter
        cause = f"max_iter={self.max_iter} was reached" if is_capped else "rounding allows no less"
        message = f"{subject} has the residual {residual:.3g}, above tol={self.tol:g}: {cause}."
        warnings.warn(message, ConvergenceWarning, stacklevel=depth + 2)


@contextmanager
def restored_on_failure(estimator: Any) -> Iterator[None]:
    """Leave no half-fitted model after an error or Ctrl-C."""
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        estimator.__dict__ = before
        raise


def _own_parameters(part: Part) -> dict[str, Any]:
    """A kernel's `gamma`, `degree` and `coef0` are the estimator's."""
    shared = SHARED_DEFAULTS if part.kind == "kernel" else {}
    return {name: value for name, value in part.parameters().items() if name not in shared}


def _with_parameter(part: Part, name: str, value: Any) -> Part:
    if name not in _own_parameters(part):
        if name in part.parameters():
            raise ValueError(f"Set {name} on the estimator itself, not as {part.kind}__{name}.")
        raise ValueError(
            unknown(f"{registry.name_of(part)} parameter", name, _own_parameters(part))
        )
    return mark_given(attrs.evolve(part, **{name: value}), {*given(part), name})


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value.strip().lower()
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts_in(item)
