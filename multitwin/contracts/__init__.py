"""What a plugin implements and what it is given. Every kind of plugin imports this."""

from multitwin.contracts.events import hookimpl
from multitwin.contracts.kernel import Decay, Distance, Kernel, bandwidth
from multitwin.contracts.learner import DirectPlane, Intercept, Learner, SolvedPlane
from multitwin.contracts.part import Part, Preset, choice, parameter, penalty
from multitwin.contracts.problem import Problem, ProblemStack, Solution
from multitwin.contracts.roles import Roles, Rows, TrainingData
from multitwin.contracts.solver import FeatureProblem, FeatureSolution, RowLosses, Shape, Solver
from multitwin.contracts.strategy import Evaluate, Plan, Split, State, Strategy, squash
from multitwin.contracts.terms import (
    Loss,
    Term,
    hinge,
    huber,
    linear,
    mean,
    pinball,
    ridge,
    scale_free,
    squared,
    squared_hinge,
    tube,
)
from multitwin.runtime.arrays import Flags, Floats, Ints, Matrix

__all__ = [
    "Decay",
    "DirectPlane",
    "Distance",
    "Evaluate",
    "FeatureProblem",
    "FeatureSolution",
    "Flags",
    "Floats",
    "Intercept",
    "Ints",
    "Kernel",
    "Learner",
    "Loss",
    "Matrix",
    "Part",
    "Plan",
    "Preset",
    "Problem",
    "ProblemStack",
    "Roles",
    "RowLosses",
    "Rows",
    "Shape",
    "Solution",
    "SolvedPlane",
    "Solver",
    "Split",
    "State",
    "Strategy",
    "Term",
    "TrainingData",
    "bandwidth",
    "choice",
    "hinge",
    "hookimpl",
    "huber",
    "linear",
    "mean",
    "parameter",
    "penalty",
    "pinball",
    "ridge",
    "scale_free",
    "squared",
    "squared_hinge",
    "squash",
    "tube",
]
