"""Strategies with one plane for each class."""

import attrs

from multitwin.contracts import Evaluate, Floats, Plan, Split, State, Strategy, TrainingData


def _each_against_all(n_classes: int) -> list[Split]:
    return [
        Split([k], [j for j in range(n_classes) if j != k], k if n_classes == 2 else None)
        for k in range(n_classes)
    ]


@attrs.frozen
class OneVsAll(Strategy):
    """Plane k owns class k, against all others. The largest affinity wins."""

    def plan(self, data: TrainingData) -> Plan:
        return Plan(_each_against_all(data.n_classes))

    def decide(self, state: State, evaluate: Evaluate) -> Floats:
        return evaluate.affinities().T


@attrs.frozen
class AllVsOne(Strategy):
    """Plane k owns every class but k. The smallest affinity wins."""

    def plan(self, data: TrainingData) -> Plan:
        return Plan([Split(s.other, s.own, s.side) for s in _each_against_all(data.n_classes)])

    def decide(self, state: State, evaluate: Evaluate) -> Floats:
        return -evaluate.affinities().T
