"""The models of the literature, as their papers define them."""

from typing import Any

from multitwin.contracts import Preset

# Stands in for the term that the papers add to make a matrix invertible.
_TINY_RIDGE = 1e-4


def _published(strategy: str, learner: str, **parameters: Any) -> Preset:
    return Preset(strategy, learner, {"rule": "published", **parameters})


def _surface(strategy: str, learner: str) -> Preset:
    return _published(strategy, learner, kernel_form="surface", ridge=_TINY_RIDGE)


def _regularised(strategy: str, learner: str) -> Preset:
    """Its ridge is a real parameter, so it is left unset, for the tuner to search."""
    return _published(strategy, learner, kernel_form="surface")


MNP_KSVC = _published("ovovr", "mnp", reduction="sum")
MTPMSVM = _published("ova", "tpmsvm")
TWIN_KSVC = _surface("ovovr", "ksvc")
MBSVM = _surface("avo", "twsvm")
TBSVM = _regularised("ovo", "twsvm")
LST_KSVC = _surface("ovovr", "lstsvm")
ILST_KSVC = _regularised("ovovr", "lstsvm")
OVA_MLSTSVM = _surface("ova", "lstsvm")
OVO_MLSTSVM = _surface("ovo", "lstsvm")
AVO_MLSTSVM = _surface("avo", "lstsvm")
DAG_MLSTSVM = _surface("dag", "lstsvm")
