"""The strategy's contract: which planes exist, and how their affinities become a class."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Protocol

import attrs
import numpy as np

from multitwin.contracts.part import Part
from multitwin.contracts.roles import TrainingData
from multitwin.runtime.arrays import Flags, Floats, Ints

type State = Mapping[str, Floats | Ints]


@attrs.define
class Split:
    """One plane's classes. Under a ternary strategy, the classes not named are its rest."""

    own: Sequence[int]
    other: Sequence[int]
    side: int | None = None
    """Which value of a pair of penalties serves the plane; None where a pair has no meaning."""


@attrs.frozen
class Plan:
    splits: Sequence[Split]
    state: State = attrs.field(factory=dict)
    """Arrays that `decide` needs. They are saved with the model."""


class Evaluate(Protocol):
    """The fitted planes on a block of rows. Nothing is computed until it is asked for."""

    @property
    def n_rows(self) -> int: ...

    @property
    def n_classes(self) -> int: ...

    @property
    def rule(self) -> str:
        """Either "margin" or "published"."""

    @property
    def no_claim_vote(self) -> int: ...

    def values(self) -> Floats:
        """Every plane's f: (planes, rows)."""

    def claims(self) -> Flags:
        """Whether each plane claims each row: (planes, rows)."""

    def affinities(self, rule: str | None = None) -> Floats:
        """Every plane's affinity, under the model's rule unless one is given: (planes, rows)."""

    def affinities_at(self, planes: Ints, rows: Ints) -> Floats:
        """The affinity of `planes[i]` for `rows[i]`, for strategies that need only a few."""


@attrs.frozen
class Strategy(Part):
    """Splits a multiclass problem into planes. `plan` and `decide` are required."""

    kind: ClassVar[str] = "strategy"

    ternary: ClassVar[bool] = False
    """Its planes have rest rows."""

    def plan(self, data: TrainingData) -> Plan:
        raise NotImplementedError(f"{type(self).__name__} must define plan.")

    def decide(self, state: State, evaluate: Evaluate) -> Floats:
        """Class scores, (rows, classes). A row's scores may not depend on the other rows."""
        raise NotImplementedError(f"{type(self).__name__} must define decide.")

    def evidence(self, state: State, evaluate: Evaluate) -> Floats:
        """What probabilities are made from: by default the scores, as (classes, rows).

        Where those are votes, return each class's lead over each, as (classes, classes, rows).
        """
        return self.decide(state, evaluate).T

    def plane_count(self, n_classes: int) -> int:
        """At least how many planes `plan` lists, so that a hopeless job is refused at once."""
        return n_classes

    def pair_outputs(self, evaluate: Evaluate) -> Ints:
        """For a ternary strategy, each pair's −1, 0 or +1: (rows, pairs)."""
        raise ValueError(f"{type(self).__name__} has no ternary pair outputs.")


def squash(margin: Floats) -> Floats:
    """Map margins into (−⅓, ⅓) in order, so that they break ties and never outweigh a vote."""
    compressed: Floats = np.arcsinh(margin)  # Keeps huge margins distinct.
    squashed: Floats = compressed / (3 * (1 + np.abs(compressed)))
    return squashed
