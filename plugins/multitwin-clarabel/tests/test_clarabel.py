import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning

import multitwin
from multitwin.testing import check_solver

X, y = make_classification(330, 6, n_informative=4, n_classes=3, random_state=0)


def test_conforms():
    check_solver("clarabel")


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("learner", ["twsvm", "lstsvm", "mnp", "tpmsvm"])
def test_reaches_the_optimum_that_the_default_solver_finds(learner, kernel, capfd):
    found, expected = (
        multitwin.build("ovovr", learner, solver, kernel=kernel, tol=1e-5).fit(X, y)
        for solver in ("clarabel", "auto")
    )
    assert {plane.solver for plane in found.planes_} == {"clarabel"}
    assert [plane.objective for plane in found.planes_] == pytest.approx(
        [plane.objective for plane in expected.planes_], rel=1e-3, abs=1e-7
    )
    assert np.mean(found.predict(X) == expected.predict(X)) > 0.99
    assert capfd.readouterr() == ("", "")


def test_obeys_max_iter():
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        model = multitwin.build("ovo", "mnp", "clarabel", max_iter=2).fit(X, y)
    assert model.n_iter_.max() == 2
