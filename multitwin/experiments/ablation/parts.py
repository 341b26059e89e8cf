"""What an ablation needs to know of the plugins."""

import warnings
from collections import defaultdict
from contextlib import suppress
from typing import Any

from sklearn.base import clone

from multitwin import registry
from multitwin.contracts.part import changed_parameters
from multitwin.errors import PluginError
from multitwin.estimators.kernel_choice import SHARED_DEFAULTS, declared_kernel

KINDS = ("strategy", "learner", "solver")
_NO_EFFECT = ("solver", "n_jobs", "cache_size", "verbose")


def every(kind: str) -> list[Any]:
    """An instance of each installed part that loads."""
    parts = []
    for name in registry.names(kind):
        try:
            parts.append(registry.resolve(kind, name))
        except PluginError as error:
            warnings.warn(f"Left out of the ablation: {error}", stacklevel=2)
    return parts


def label(part: Any) -> str:
    """Its name, and any parameter that is not at its default."""
    changed = [f"{k}={v}" for k, v in changed_parameters(part).items()]
    return registry.name_of(part) + (f"({', '.join(changed)})" if changed else "")


def for_worker(model: Any) -> Any:
    """A copy whose twin models use one core, and hold their parts rather than their names.

    Another process may not know the name.
    """
    model = clone(model)
    for each in [model, *model.get_params().values()]:
        if hasattr(each, "fit") and type(each).__module__.startswith("multitwin."):
            params = each.get_params(deep=False)
            names = {kind: params[kind] for kind in KINDS if isinstance(params.get(kind), str)}
            each.set_params(**{kind: registry.resolve(kind, name) for kind, name in names.items()})
            if "n_jobs" in params:
                each.set_params(n_jobs=1)
    return model


def essence(model: Any) -> dict[str, Any]:
    """The settings that make a twin model what it is: equal for one model under two names."""
    params = model.get_params(deep=False)
    kernel = declared_kernel(params["kernel"])
    ignored = (*_NO_EFFECT, *(name for name in SHARED_DEFAULTS if name not in kernel.parameters()))
    params["kernel"] = type(kernel), kernel.parameters()
    learner = params["learner"]
    original = registry.find("learner", learner.same_as).load() if _is_alias(learner) else None
    params["learner"] = original or type(learner), learner.parameters()
    return {name: value for name, value in params.items() if name not in ignored}


def _is_alias(learner: Any) -> bool:
    """A subclass inherits `same_as`, but is presumably written to be another model."""
    return bool(vars(type(learner)).get("same_as"))


def installed_classes(*kinds: str) -> dict[str, list[type]]:
    """The code for which each name stands."""
    classes = defaultdict(list)
    for kind in kinds:
        for record in registry.records(kind):
            with suppress(PluginError):
                part = record.load()
                classes[record.name].append(part)
    return dict(classes)


def plugin_versions() -> dict[str, str]:
    records = [record for kind in registry.CONTRACTS for record in registry.records(kind)]
    return dict(sorted((each.distribution, each.version) for each in records if each.installed))
