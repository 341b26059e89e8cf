"""`build`: from names to a checked estimator."""

from typing import Any

from multitwin import registry
from multitwin.contracts import Learner, Solver, Strategy
from multitwin.errors import PluginError, unknown
from multitwin.estimators.classifier import TwinClassifier
from multitwin.estimators.strategy_choice import AUTO, is_auto

_WRITTEN = ("strategy", "learner", "solver")
"""The parts that a string may name, in order."""


def build(
    strategy: str | Strategy | Learner = AUTO,
    learner: str | Learner | None = None,
    solver: str | Solver | None = None,
    **parameters: Any,
) -> TwinClassifier:
    """Compose a classifier, and refuse at once what cannot work.

    The first argument may also be a preset, a learner, or "strategy+learner+solver". A bare
    parameter name, such as `c`, goes to the part that has it.
    """
    parts: dict[str, Any] = {"strategy": strategy}
    inherited: dict[str, Any] = {}
    if isinstance(strategy, str):
        parts, inherited = _parse(strategy)
    elif isinstance(strategy, Learner) and learner is None:
        parts = {"strategy": strategy.usual_strategy, "learner": strategy}
    parts |= {
        kind: part for kind, part in (("learner", learner), ("solver", solver)) if part is not None
    }
    model = TwinClassifier(**{kind: _tidy(kind, part) for kind, part in parts.items()})
    if "kernel" in inherited | parameters:  # It decides which other names there are.
        model.set_params(kernel=(inherited | parameters)["kernel"])
    inherited.pop("kernel", None)
    if learner is not None or "kernel" in parameters:
        # Another learner or kernel takes only those of the preset's parameters that it has.
        known = parameter_names(model)
        inherited = {name: value for name, value in inherited.items() if name in known}
    for values in inherited, parameters:
        model.set_params(**{full_name(name, model): value for name, value in values.items()})
    model.composition()
    return model


def _parse(text: str) -> tuple[dict[str, Any], dict[str, Any]]:
    first, *rest = (name.strip().lower() for name in text.split("+"))
    names, parameters = _opening(first)
    if len(names + rest) > len(_WRITTEN):
        raise PluginError(f"Write strategy+learner+solver or preset+solver; got {text!r}.")
    return dict(zip(_WRITTEN, names + rest, strict=False)), parameters


def _opening(name: str) -> tuple[list[str], dict[str, Any]]:
    """The parts and parameters for which the first name stands."""
    strategies, learners = registry.names("strategy"), registry.names("learner")
    if name in strategies or is_auto(name):
        return [name], {}
    if name in registry.presets():
        preset = registry.find("preset", name).load()
        return [preset.strategy, preset.learner], dict(preset.parameters)
    if name in learners:
        return [registry.find("learner", name).load().usual_strategy, name], {}
    choices = strategies + registry.presets() + learners
    raise PluginError(unknown("strategy, preset or learner", name, choices))


def _tidy(kind: str, part: Any) -> Any:
    if not isinstance(part, str):
        return part
    if kind == "strategy" and is_auto(part):
        return AUTO
    record = registry.find(kind, part)
    record.load()
    return record.name


def parameter_names(model: TwinClassifier) -> set[str]:
    """Those that `set_params` takes, and the parts' bare ones, such as `c`."""
    names = set(model.get_params())
    return names | {name.partition("__")[2] for name in names if "__" in name}


def full_name(name: str, model: TwinClassifier) -> str:
    """What `set_params` takes for a name that may be bare, such as `c`."""
    known = model.get_params()
    if name in known:
        return name
    owners = [key for key in known if key.partition("__")[2] == name]
    if len(owners) > 1:
        raise ValueError(f"{name!r} is ambiguous; write {' or '.join(owners)}.")
    if not owners:
        choices = known if "__" in name else {key.rpartition("__")[2] for key in known}
        raise ValueError(unknown("parameter", name, choices))
    return owners[0]
