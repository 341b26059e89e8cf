"""The models of an ablation: every combination of its axes, then presets, then baselines."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

import attrs
import numpy as np
from sklearn.base import clone

from multitwin import TwinClassifier, build, registry
from multitwin.contracts import Kernel
from multitwin.errors import PluginError, unknown
from multitwin.estimators.building import full_name, parameter_names
from multitwin.estimators.kernel_choice import declared_kernel
from multitwin.experiments.ablation.data import require_distinct
from multitwin.experiments.ablation.fingerprint import Fingerprints
from multitwin.experiments.ablation.parts import KINDS, essence, every, for_worker, label
from multitwin.experiments.ablation.tuners import Tuning
from multitwin.experiments.baselines import baseline_named
from multitwin.experiments.naming import model_named

_OWN_ARGUMENTS = {
    "strategy": "strategies",
    "learner": "learners",
    "solver": "solvers",
    "kernel": "kernels",
}


@attrs.frozen(eq=False)
class Contender:
    name: str
    model: Any
    tuned: Any = None
    """The search round `model`, if the study tunes it."""
    parts: dict[str, str] = attrs.Factory(dict)
    params: dict[str, Any] = attrs.Factory(dict)
    preset: str | None = None
    same_as: str = ""
    """The name of the first contender that is the same model, which may be its own."""
    is_control: bool = False


def listed(axis: Any) -> list[Any]:
    return list(axis) if isinstance(axis, list | tuple | range | np.ndarray) else [axis]


@attrs.frozen
class Lineup:
    strategies: Any
    learners: Any
    solvers: list[Any] = attrs.field(converter=listed)
    kernels: list[Any] = attrs.field(converter=listed)
    params: Mapping[str, Any]
    presets: Any
    baselines: Any
    tuning: Tuning | None

    def __attrs_post_init__(self) -> None:
        if any(declared_kernel(kernel).is_precomputed for kernel in self.kernels):
            raise ValueError("An ablation splits and scales features, so no kernel is precomputed.")
        for name, values in (*self.params.items(), *self._grid.items()):
            if name in _OWN_ARGUMENTS:
                raise ValueError(f"Vary the {name} with {_OWN_ARGUMENTS[name]}=.")
            require_distinct(f"value of {name}", [str(value) for value in listed(values)])

    @property
    def _grid(self) -> Mapping[str, Any]:
        return self.tuning.grid if self.tuning else {}

    def contenders(self, control: str | None) -> list[Contender]:
        bases, others = list(self._bases()), list(self._baselines())
        _require_known(self.params, [base.model for base in bases])
        twins = [self._tuned(variant) for base in bases for variant in self._variants(base)]
        everyone = twins + others
        require_distinct("model", [contender.name for contender in everyone])
        # With only baselines, the default model stands in: it too has c and the kernels' names.
        _require_known(self._grid, [base.model for base in bases] or [TwinClassifier()])
        aliases = {each.name: (each.parts.get("learner"), each.preset) for each in everyone}
        control = None if control is None else model_named(control, aliases)
        first: dict[str, str] = {}
        fingerprints = Fingerprints()

        def marked(contender: Contender) -> Contender:
            model, name = contender.model, contender.name
            settings = essence(model) if type(model) is TwinClassifier else model
            same_as = first.setdefault(fingerprints.of(settings, contender.tuned is None), name)
            return attrs.evolve(contender, same_as=same_as, is_control=name == control)

        return list(map(marked, everyone))

    def _bases(self) -> Iterator[Contender]:
        """Each composition and preset, under each solver and kernel."""
        roots = list(self._compositions())
        for shown, given in _with_names(self.presets):
            preset = registry.find("preset", given).name
            roots.append(Contender(shown or preset, build(preset), preset=preset))
        for root, solver, kernel in product(roots, self.solvers, self.kernels):
            model = for_worker(clone(root.model).set_params(solver=solver, kernel=kernel))
            parts = {kind: label(getattr(model, kind)) for kind in KINDS} | root.parts
            parts["kernel"] = _kernel_label(kernel)
            name = root.name
            name += f"+{parts['solver']}" if len(self.solvers) > 1 else ""
            name += f" {parts['kernel']}" if len(self.kernels) > 1 else ""
            yield attrs.evolve(root, name=name, model=model, parts=parts)

    def _compositions(self) -> Iterator[Contender]:
        strategies = _parts("strategy", self.strategies)
        learners = _parts("learner", self.learners) if strategies else []
        by_learner_alone = isinstance(self.learners, Mapping) and len(strategies) == 1
        is_open = self.strategies is None or self.learners is None
        for (first, strategy), (second, learner) in product(strategies, learners):
            model = TwinClassifier(strategy, learner)
            if not is_open or _composes(model):
                name = second if by_learner_alone else f"{first}+{second}"
                yield Contender(name, model, parts={"strategy": first, "learner": second})

    def _baselines(self) -> Iterator[Contender]:
        for shown, given in _with_names(self.baselines):
            if isinstance(given, str):
                yield from self._named_baselines(shown or given, given)
            elif shown is None:
                raise ValueError("Give baselines by name, such as {'svc': SVC()}.")
            else:
                yield Contender(shown, for_worker(given))

    def _named_baselines(self, shown: str, name: str) -> Iterator[Contender]:
        """One for each kernel that it has."""
        models = [for_worker(baseline_named(name, kernel)) for kernel in self.kernels]
        for kernel, model in {_kernel_label(model.kernel): model for model in models}.items():
            is_the_studys = [kernel] == list(map(_kernel_label, self.kernels))
            tuned = self.tuning and self.tuning.of_baseline(model)
            yield Contender(shown if is_the_studys else f"{shown} {kernel}", model, tuned)

    def _variants(self, base: Contender) -> Iterator[Contender]:
        known = parameter_names(base.model)
        axes = {name: listed(values) for name, values in self.params.items() if name in known}
        full_names = {name: full_name(name, base.model) for name in axes}
        for values in product(*axes.values()):
            params = dict(zip(axes, values, strict=True))
            model = clone(base.model).set_params(**{full_names[k]: v for k, v in params.items()})
            varied = [f"{name}={value}" for name, value in params.items() if len(axes[name]) > 1]
            name = " ".join([base.name, *varied])
            yield attrs.evolve(base, name=name, model=model, params=params)

    def _tuned(self, contender: Contender) -> Contender:
        tuned = self.tuning and self.tuning.of_twin(contender.model, list(contender.params))
        return attrs.evolve(contender, tuned=tuned)


def _require_known(names: Mapping[str, Any], models: list[TwinClassifier]) -> None:
    known = {name for model in models for name in parameter_names(model)}
    for name in names:
        if name not in known:
            short = [name for name in known if "__" not in name]
            raise ValueError(unknown("parameter", name, short))


def _kernel_label(kernel: Any) -> str:
    return label(kernel) if isinstance(kernel, Kernel) else getattr(kernel, "__name__", str(kernel))


def _composes(model: TwinClassifier) -> bool:
    """Whether its strategy and learner work together. A bad parameter is left to fail its cells."""
    try:
        model.composition()
    except ValueError as error:
        return not isinstance(error, PluginError)
    return True


def _with_names(axis: Any) -> list[tuple[str | None, Any]]:
    """Each value, after the name that it is to be shown by if the axis is a mapping."""
    if isinstance(axis, Mapping):
        return [(str(name), value) for name, value in axis.items()]
    return [(None, value) for value in listed(axis)]


def _parts(kind: str, given: Any) -> list[tuple[str, Any]]:
    named = _with_names(every(kind) if given is None else given)
    parts = [(shown, registry.resolve(kind, part)) for shown, part in named]
    return [(shown or label(part), part) for shown, part in parts]
