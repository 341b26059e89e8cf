"""A linear program that HiGHS cannot solve is reported with its real cause."""

import attrs
import numpy as np
import pytest
from builtin_parts import blobs
from scipy import sparse

from multitwin import SolverError, build
from multitwin.contracts import Learner, hinge, lasso, linear, tube

X, y, _ = blobs()


@attrs.frozen
class L1Learner(Learner):
    needs_surface = True

    linear_weight: float = 0.0

    def terms(self, roles):
        losses = [tube(roles.own, 1.0, width=0), hinge(roles.other, 1.0, at_most=-1)]
        return [lasso(1.0), *losses, linear(roles.other, self.linear_weight)]


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("magnitude", [1e15, 1e18, 1e100])
@pytest.mark.parametrize("linear_weight", [0.0, 0.01])
def test_large_column_error_names_its_magnitude(container, magnitude, linear_weight):
    features = container(np.column_stack([X, magnitude * (-1) ** np.arange(len(y))]))
    with pytest.raises(SolverError, match="scale") as error:
        build("ovo", L1Learner(linear_weight), kernel="linear").fit(features, y)
    assert f"largest feature magnitude is {magnitude:g}" in str(error.value)
    assert "unbounded" not in str(error.value)


def test_large_sample_weight_error_names_its_magnitude():
    model = build("ovo", L1Learner(), kernel="linear")
    with pytest.raises(SolverError, match=r"largest loss weight is 1e\+25"):
        model.fit(X, y, sample_weight=np.full(len(y), 1e25))


def test_unbounded_plane_is_reported_as_unbounded():
    with pytest.raises(ValueError, match="unbounded: its linear terms"):
        build("ovo", L1Learner(linear_weight=1e3), kernel="linear").fit(X, y)
