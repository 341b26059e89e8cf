"""Multiclass twin support vector machines, composed from plugins."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from multitwin.errors import LimitError, PluginError, SolverError
    from multitwin.estimators.building import build
    from multitwin.estimators.classifier import TwinClassifier
    from multitwin.estimators.multi_label import MultiLabelTwinClassifier
    from multitwin.estimators.tuning import TwinClassifierCV
    from multitwin.experiments import ablate
    from multitwin.observers import observing
    from multitwin.registry import available, presets, register
    from multitwin.storage import load, save

# Each name is imported on first use, so that a program pays only for what it touches.
_HOMES = {
    "LimitError": "errors",
    "MultiLabelTwinClassifier": "estimators.multi_label",
    "PluginError": "errors",
    "SolverError": "errors",
    "TwinClassifier": "estimators.classifier",
    "TwinClassifierCV": "estimators.tuning",
    "ablate": "experiments",
    "available": "registry",
    "build": "estimators.building",
    "load": "storage",
    "observing": "observers",
    "presets": "registry",
    "register": "registry",
    "save": "storage",
}
_SUBMODULES = (
    "contracts",
    "errors",
    "experiments",
    "files",
    "registry",
    "runtime",
    "storage",
    "testing",
)
"""Those that the manual names."""

__all__ = [
    "LimitError",
    "MultiLabelTwinClassifier",
    "PluginError",
    "SolverError",
    "TwinClassifier",
    "TwinClassifierCV",
    "ablate",
    "available",
    "build",
    "load",
    "observing",
    "presets",
    "register",
    "save",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES, "__version__"]
