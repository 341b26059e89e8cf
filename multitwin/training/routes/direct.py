"""A plane that is no QP, such as an eigenvector. Its learner finds it, so there is no choice."""

import numpy as np

from multitwin.contracts import Learner, Roles
from multitwin.training.problem.job import PlaneError
from multitwin.training.problem.results import FeatureResult
from multitwin.training.problem.spaces import Space


def solve(space: Space, learner: Learner, roles: Roles) -> FeatureResult:
    found = learner.direct(roles)
    u = np.asarray(found.weights, float)
    if u.shape != (space.width,):
        raise PlaneError(0, f"the learner returned the shape {u.shape} for {space.width} weights")
    if not np.isfinite([*u, found.objective, found.residual]).all():
        raise PlaneError(0, "the learner returned NaN or infinity")
    plane = FeatureResult(u=u, objective=found.objective, residual=found.residual, iterations=1)
    plane.route, plane.solver = ("direct", *space.shortcuts), "learner"
    return plane
