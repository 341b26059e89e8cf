"""The research workbench: tuning, ablations, statistics and reports.

Names load on first use, so that a program that draws no figure does not import matplotlib.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from multitwin.estimators.multisvm import MultiSVM
    from multitwin.estimators.tuning import TwinClassifierCV
    from multitwin.experiments.ablation.run import ablate
    from multitwin.experiments.comparison import Comparison, compare
    from multitwin.experiments.ndc import make_ndc
    from multitwin.experiments.report.figures.planes import plot_planes
    from multitwin.experiments.report.figures.ranks import critical_difference_diagram
    from multitwin.experiments.report.figures.sensitivity import sensitivity_map
    from multitwin.experiments.report.write import write_report
    from multitwin.experiments.results import read_results

__all__ = [
    "Comparison",
    "MultiSVM",
    "TwinClassifierCV",
    "ablate",
    "compare",
    "critical_difference_diagram",
    "make_ndc",
    "plot_planes",
    "read_results",
    "sensitivity_map",
    "write_report",
]

_MODULES = {
    "Comparison": "experiments.comparison",
    "MultiSVM": "estimators.multisvm",
    "TwinClassifierCV": "estimators.tuning",
    "ablate": "experiments.ablation.run",
    "compare": "experiments.comparison",
    "critical_difference_diagram": "experiments.report.figures.ranks",
    "make_ndc": "experiments.ndc",
    "plot_planes": "experiments.report.figures.planes",
    "read_results": "experiments.results",
    "sensitivity_map": "experiments.report.figures.sensitivity",
    "write_report": "experiments.report.write",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"multitwin.{_MODULES[name]}"), name)
