"""The conformance suite: one call for each kind of plugin, to be made from a test.

Each takes a name, a class or an instance, and raises `ConformanceError` at the first fault.
"""

from multitwin.testing.checks import ConformanceError
from multitwin.testing.kernels import check_kernel
from multitwin.testing.learners import check_learner
from multitwin.testing.solvers import check_solver
from multitwin.testing.strategies import check_strategy

__all__ = ["ConformanceError", "check_kernel", "check_learner", "check_solver", "check_strategy"]
