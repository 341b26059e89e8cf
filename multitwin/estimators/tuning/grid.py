"""The candidates: a lattice of parameter values for each choice of parts and kernel."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from itertools import product
from math import prod
from numbers import Real
from typing import Any

import attrs
import numpy as np
from sklearn.base import clone

from multitwin import registry
from multitwin.contracts import Kernel, Part
from multitwin.contracts.given import given
from multitwin.contracts.part import set_parameters
from multitwin.errors import unknown
from multitwin.estimators.classifier import TwinClassifier
from multitwin.estimators.kernel_choice import SHARED_DEFAULTS, declared_kernel
from multitwin.estimators.multisvm import MultiSVM
from multitwin.estimators.pipelines import final_step
from multitwin.estimators.strategy_choice import is_auto, resolve_strategy

type Point = tuple[int, ...]

# These decide which other parameters exist.
_BRANCHING = ("kernel", "learner", "solver", "strategy")
# A lattice with more points, and an axis longer than a climb's few strides, is sampled first.
_SAMPLED_SIZE, _CLIMBED_LENGTH = 100, 6
# The first stride crosses an axis in so many steps.
_STRIDES_AN_AXIS = 4


@attrs.frozen(eq=False)
class Lattice:
    base: Any
    fixed: Mapping[str, Any]
    axes: Mapping[str, Sequence[Any]]
    ties: Mapping[str, str]
    home: Point
    """The point nearest to the base's own values."""
    place: tuple[int, Mapping[str, int]]
    """Which of the grids it is from, and where its `fixed` choices stand in their lists."""

    @property
    def size(self) -> int:
        return prod(map(len, self.axes.values()))

    def points(self) -> Iterator[Point]:
        return product(*(range(len(values)) for values in self.axes.values()))

    @property
    def longest_stride(self) -> int:
        return max([1, *(len(values) // _STRIDES_AN_AXIS for values in self.axes.values())])

    def openings(self) -> list[Point]:
        """Where a climb may begin."""
        return [self.home]

    def sample(self, rng: np.random.Generator) -> Iterable[Point]:
        """Points from all over it, for a climb to begin from too."""
        if self.size <= _SAMPLED_SIZE:
            return self.points()
        lengths = [len(values) for values in self.axes.values()]
        shape = int(4 * self.size**0.25), len(lengths)
        return map(tuple, rng.integers(lengths, size=shape).tolist())

    @property
    def needs_sample(self) -> bool:
        return self.size > _SAMPLED_SIZE and max(map(len, self.axes.values())) > _CLIMBED_LENGTH

    def neighbours(self, point: Point, stride: int) -> Iterator[Point]:
        for axis, values in enumerate(self.axes.values()):
            step = max(1, min(stride, len(values) // _STRIDES_AN_AXIS))
            steps = point[axis] - step, point[axis] + step
            for at in steps if is_ordered(values) else range(len(values)):
                yield (*point[:axis], min(max(at, 0), len(values) - 1), *point[axis + 1 :])

    def values(self, point: Point) -> dict[str, Any]:
        axes = zip(self.axes.items(), point, strict=True)
        return {name: values[at] for (name, values), at in axes}

    def params(self, point: Point) -> dict[str, Any]:
        chosen = self.values(point)
        if self.ties:
            known = self.base.get_params() | chosen
            chosen |= {name: known[leader] for name, leader in self.ties.items()}
        return dict(sorted({**self.fixed, **chosen}.items()))

    def lines_through(self, point: Point) -> dict[str, list[Any]]:
        """The values that each searched parameter can take, the others being as at `point`."""
        return {name: list(values) for name, values in self.axes.items()}

    def model(self, point: Point) -> Any:
        return configured(self.base, self.params(point))

    def order(self, point: Point) -> tuple[int, ...]:
        """Sorts points as `GridSearchCV` lists them, which settles ties."""
        grid, fixed = self.place
        positions = {**fixed, **dict(zip(self.axes, point, strict=True))}
        return grid, *(positions[name] for name in sorted(positions))


def configured(base: Any, params: Mapping[str, Any]) -> Any:
    """A new model with these parameters. Neither the base nor the grid's values are changed."""
    if type(base) is TwinClassifier:  # It changes nothing in place, and a copy is far quicker.
        return copy(base).set_params(**params)
    return clone(base).set_params(**clone(dict(params), safe=False))


def lattices(
    base: Any,
    parts: Mapping[str, Sequence[Any]],
    grid: Any,
    ties: Mapping[str, str],
    scale: Callable[[Kernel], float],
) -> list[Lattice]:
    """`scale` finds the value of gamma="scale". A grid's parameter applies wherever it exists."""
    prefix, _ = final_step(base)
    found = []
    for number, lists in enumerate(grid if isinstance(grid, list | tuple) else [grid]):
        values = {prefix + name: choices for name, choices in parts.items()}
        values |= {name: _listed(name, choices) for name, choices in (lists or {}).items()}
        branching = {name: values.pop(name) for name in _branching(values)}
        known: set[str] = set()
        for choice in product(*(range(len(choices)) for choices in branching.values())):
            place = dict(zip(branching, choice, strict=True))
            fixed = {name: branching[name][at] for name, at in place.items()}
            fixed |= _carried_over(base, list(parts), fixed)
            model = configured(base, fixed)
            own = model.get_params()
            known |= set(own)
            axes = _declared(model, scale) if lists is None else values
            axes = {name: axes[name] for name in sorted(axes) if name in own and name not in ties}
            bound = {name: leader for name, leader in ties.items() if name in own and leader in own}
            fixed = {name: value for name, value in fixed.items() if name not in axes}
            if "gamma" in axes and own["gamma"] == "scale":
                own["gamma"] = scale(declared_kernel(own["kernel"]))
            home = tuple(_nearest(options, own[name]) for name, options in axes.items())
            found.append(Lattice(model, fixed, axes, bound, home, (number, place)))
        for name in (*values, *ties, *ties.values()):
            if name not in known:
                raise ValueError(unknown("parameter", name, known))
    return found


def _branching(names: Mapping[str, Any]) -> list[str]:
    """The parts, and any other parameter whose own parameters the grid names."""
    return [
        name
        for name in sorted(names)
        if name.rpartition("__")[2] in _BRANCHING
        or any(other.startswith(f"{name}__") for other in names)
    ]


def _carried_over(base: Any, kinds: list[str], fixed: Mapping[str, Any]) -> dict[str, Any]:
    """What was set on the estimator's own parts, for the named ones that take their place."""
    prefix, classifier = final_step(base)
    carried = {}
    for kind in kinds:
        chosen, earlier = fixed[prefix + kind], getattr(classifier, kind)
        is_named = isinstance(chosen, str) and not (kind == "strategy" and is_auto(chosen))
        if is_named and isinstance(earlier, Part):
            known = registry.resolve(kind, chosen).parameters()
            for name, value in set_parameters(earlier).items():
                is_shared = kind == "kernel" and name in SHARED_DEFAULTS
                if name in known:
                    carried[prefix + (name if is_shared else f"{kind}__{name}")] = value
    return carried


def is_ordered(values: Sequence[Any]) -> bool:
    """Whether neighbours in the list are neighbours in value. None may stand anywhere."""
    numbers = [value for value in values if value is not None]
    if not all(isinstance(value, Real) for value in numbers):
        return False
    return numbers in (sorted(numbers), sorted(numbers, reverse=True))


def _declared(model: Any, scale: Callable[[Kernel], float]) -> dict[str, Sequence[Any]]:
    """The parts' own search spaces, less the parameters that the user has set."""
    prefix, classifier = final_step(model)
    axes: dict[str, Sequence[Any]] = {}
    if isinstance(classifier, TwinClassifier):
        strategy = resolve_strategy(classifier.strategy, classifier.learner, classifier.kernel)
        for part in strategy, registry.resolve("learner", classifier.learner):
            fixed = set_parameters(part)
            for name, values in part.search_space().items():
                if name not in fixed:
                    axes[f"{part.kind}__{name}"] = list(values)
    elif isinstance(classifier, MultiSVM):
        axes |= classifier.search_space()
    else:
        raise ValueError(f"A {type(classifier).__name__} has no values to search; give param_grid.")
    axes |= _kernel_axes(classifier, scale)
    return {prefix + name: values for name, values in axes.items() if name not in given(classifier)}


def _kernel_axes(classifier: Any, scale: Callable[[Kernel], float]) -> dict[str, Sequence[Any]]:
    kernel, axes = declared_kernel(classifier.kernel), dict[str, Sequence[Any]]()
    own, fixed = kernel.parameters(), set_parameters(kernel)
    for name, values in kernel.search_space().items():
        if name in fixed:
            continue
        if name not in SHARED_DEFAULTS:
            axes[f"kernel__{name}"] = list(values)
        elif getattr(classifier, name) == SHARED_DEFAULTS[name]:
            unit = scale(kernel) if own[name] == "scale" else 1
            axes[name] = [value * unit for value in values]
    return axes


def _listed(name: str, values: Any) -> list[Any]:
    if isinstance(values, str) or not np.iterable(values) or not (listed := list(values)):
        raise ValueError(f"The grid for {name!r} must be a list with some values; got {values!r}.")
    return listed


def _nearest(values: Sequence[Any], wanted: Any) -> int:
    for at, value in enumerate(values):
        has_array = isinstance(value, np.ndarray) or isinstance(wanted, np.ndarray)
        if np.array_equal(value, wanted) if has_array else value == wanted:
            return at
    if all(isinstance(value, Real) and float(value) > 0 for value in (*values, wanted)):
        return int(np.abs(np.log(np.array(values) / wanted)).argmin())
    return len(values) // 2
