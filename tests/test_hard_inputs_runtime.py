"""Failing backends, interrupted fits, and fits that run side by side."""

import multiprocessing
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import attrs
import joblib
import numpy as np
import pytest
from builtin_parts import LEARNERS, blobs, learner_solver_pairs
from numpy.testing import assert_allclose, assert_array_equal
from primal_reference import assert_optimal, optimum
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_info, threadpool_limits

import multitwin
from multitwin import SolverError, build
from multitwin.contracts import DirectPlane, Learner, Solution, Solver, hinge, mean, squared
from multitwin.solvers import auto

X, y, QUERY = blobs()
THREADED = blobs((350, 350, 350), features=2)


@attrs.frozen
class Faulty(Solver):
    fault: str = "idle"

    def solve(self, problem, start):
        if self.fault == "raises":
            raise ArithmeticError("no convergence")
        wrong = {"idle": start, "nan": start * np.nan, "outside": start + 1e3}
        return Solution(wrong[self.fault].copy())

    def cost(self, shape):
        return 0.0


FAULTS = ["raises", "idle", "nan", "outside"]


@pytest.mark.parametrize("sizes", [(13, 10, 11), (100, 90, 90)], ids=["small", "working-sets"])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("learner", ["twsvm", "lstsvm", "mnp", "tpmsvm"])
@pytest.mark.parametrize("fault", FAULTS)
class TestAFaultyBackend:
    def test_is_an_error_when_named(self, fault, learner, kernel, sizes):
        rows, labels, _ = blobs(sizes)
        cause = "no convergence" if fault == "raises" else "residual"
        with pytest.raises(SolverError, match=rf"Plane \d \(\[\d\] against \[\d\]\).*{cause}"):
            build("ovovr", learner, Faulty(fault), kernel=kernel).fit(rows, labels)

    def test_is_replaced_under_auto(self, fault, learner, kernel, sizes, monkeypatch):
        rows, labels, query = blobs(sizes)
        model = build("ovovr", learner, kernel=kernel)
        sound = model.fit(rows, labels).plane_values(query)
        volunteers = [Faulty(fault), *auto.volunteers()]
        monkeypatch.setattr(auto, "volunteers", lambda: volunteers)
        assert_allclose(model.fit(rows, labels).plane_values(query), sound, atol=1e-9)


@attrs.frozen
class FaultyDirect(Learner):
    weights: tuple = (1.0, 0.0, 0.0, 0.0)
    residual: float = 0.0

    def direct(self, roles):
        return DirectPlane(np.array(self.weights), 0.0, self.residual)


@attrs.frozen
class FaultyTerms(Learner):
    fault: str = "target"

    def value(self, name, sound):
        return np.nan if name == self.fault else sound

    def terms(self, roles):
        return [
            squared(roles.own, target=self.value("target", 0.0)),
            hinge(roles.other, 1.0, at_most=-1),
            mean(roles.other, self.value("push", 1.0)),
        ]

    def extra_rows(self, data):
        return data.X[:1] * self.value("extra rows", 1.0)

    def affinity(self, f, norm, rule):
        return f * self.value("affinity", 1.0)


@pytest.mark.parametrize(
    "learner",
    [
        FaultyDirect((np.nan,) * 4),
        FaultyDirect((0.0, np.inf, 0.0, 0.0)),
        FaultyDirect(residual=np.nan),
        FaultyDirect((1.0, 2.0)),
        *map(FaultyTerms, ["target", "push", "extra rows"]),
    ],
    ids=repr,
)
def test_a_learner_that_returns_nan_or_the_wrong_shape_makes_no_model(learner):
    with pytest.raises(SolverError, match=r"learner.*(NaN or infinity|shape)"):
        build("ovo", learner, kernel="linear").fit(X, y)


def test_an_affinity_of_nan_makes_no_prediction():
    with pytest.raises(ValueError, match="score is NaN"):
        build("ova", FaultyTerms("affinity")).fit(X, y).predict(X)


@attrs.frozen
class Unbalanced(Solver):
    """Works in place, as the compiled solvers do, and meets the wrong equality."""

    def solve(self, problem, start):
        return auto.Auto().solve(problem, start)

    def solve_stack(self, stack, x):
        total = stack.lower.sum(axis=1) / 2
        x[:] = stack.lower / 2
        return super().solve_stack(attrs.evolve(stack, total=total), x)


def test_a_solution_that_breaks_the_equality_is_an_error():
    with pytest.raises(SolverError, match="Plane"):
        build("ovovr", "tpmsvm", Unbalanced(), nu=0.5).fit(X, y)


@pytest.mark.parametrize(
    ("learner", "solver"), [p for p in learner_solver_pairs(explicit=True) if p[0] != "lstsvm"]
)
def test_reaching_max_iter_warns(learner, solver):
    model = build("ovovr", learner, solver, kernel="linear", max_iter=1, tol=1e-8)
    with pytest.warns(ConvergenceWarning, match=r"residual.*max_iter=1\b"):
        model.fit(*blobs((40, 40, 40))[:2])
    assert max(plane.residual for plane in model.planes_) > model.tol
    assert np.isfinite(model.decision_function(QUERY)).all()


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_tol_below_rounding_warns_and_gives_the_optimum(learner):
    with pytest.warns(ConvergenceWarning, match="rounding"):
        model = build("ovovr", learner, tol=1e-20).fit(X, y)
    assert_optimal(model.set_params(tol=1e-8), QUERY, optimum("ovovr", learner, X, y, QUERY))


@pytest.fixture
def ctrl_c():
    """A function that presses Ctrl-C, from any thread of this process."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    signal.signal(signal.SIGINT, before)


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
@pytest.mark.parametrize("sizes", [(4,) * 12, (90,) * 12], ids=["one-thread", "threads"])
def test_ctrl_c_stops_the_work_and_leaves_no_half_fitted_model(sizes, ctrl_c):
    calls, interrupted, first = [], threading.Event(), threading.Lock()

    @attrs.frozen
    class Interrupting(Solver):
        def solve(self, problem, start):
            calls.append(threading.current_thread())
            if first.acquire(blocking=False):
                ctrl_c()
            assert interrupted.wait(timeout=60)
            return auto.Auto().solve(problem, start)

    model = build("ovo", "mnp", n_jobs=2).fit(X, y)
    before = model.decision_function(QUERY)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(solver=Interrupting()).fit(*blobs(sizes, features=2)[:2])
    interrupted.set()
    for thread in set(calls) - {threading.main_thread()}:
        thread.join(timeout=60)
        assert not thread.is_alive()
    # Of 132 planes, each thread may at most finish the call that it was in.
    assert len(calls) <= 2
    assert_array_equal(model.decision_function(QUERY), before)


def threaded_values(learner):
    rows, labels, query = THREADED
    return build("ovovr", learner).fit(rows, labels).plane_values(query)


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def test_fits_on_several_threads():
    alone, allowed = list(map(threaded_values, LEARNERS)), blas_threads()
    with ThreadPoolExecutor(5) as pool:
        assert_allclose(list(pool.map(threaded_values, LEARNERS)), alone, atol=1e-9)
    assert blas_threads() == allowed


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_fits_in_workers_forked_after_a_threaded_fit():
    alone = list(map(threaded_values, LEARNERS))
    results = multiprocessing.get_context("fork").SimpleQueue()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: results.put(list(map(threaded_values, LEARNERS))), daemon=True
    )
    child.start()
    child.join(timeout=120)
    assert child.exitcode == 0
    assert_allclose(results.get(), alone, atol=1e-9)


def test_a_parallel_grid_search():
    rows, labels, _ = blobs((700, 700, 700), features=2)
    grid = {"learner": ["mnp", "tpmsvm"]}
    serial = GridSearchCV(build(), grid, cv=2).fit(rows, labels)
    with joblib.parallel_config("loky", idle_worker_timeout=1):
        parallel = GridSearchCV(build(), grid, cv=2, n_jobs=2).fit(rows, labels)
    scores = (search.cv_results_["mean_test_score"] for search in (serial, parallel))
    assert_array_equal(*scores)


@pytest.mark.parametrize(("n_jobs", "blas_limit", "most"), [(None, 1, 1), (1, 2, 1), (2, 2, 2)])
def test_no_oversubscription(n_jobs, blas_limit, most):
    """joblib's workers get their share of the cores as a limit on BLAS."""
    threads, blas = set(), []

    def kernel(left, right):
        threads.add(threading.current_thread())
        if not blas:
            blas.extend(blas_threads())
        return rbf_kernel(left, right)

    with threadpool_limits(blas_limit):
        build(kernel=kernel, n_jobs=n_jobs).fit(*THREADED[:2])
    assert 1 <= len(threads) <= most
    assert set(blas) <= {1}


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_ctrl_c_does_not_wait_for_the_kernel_eigendecomposition(ctrl_c, monkeypatch):
    interrupted, callers, eigh = threading.Event(), [], np.linalg.eigh

    def block_until_interrupted(matrix):
        callers.append(threading.current_thread())
        ctrl_c()
        interrupted.wait(timeout=60)
        return eigh(matrix)

    monkeypatch.setattr(np.linalg, "eigh", block_until_interrupted)
    with pytest.raises(KeyboardInterrupt):
        build("gepsvm").fit(*blobs((90,) * 12, features=2)[:2])
    interrupted.set()
    assert callers != [threading.main_thread()]
    callers[0].join(timeout=60)


def test_cache_size_that_truncates_the_low_rank_factor_is_refused_or_converges_soon():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(6000, 3))
    labels = rows[:, 0] + 0.5 * rng.normal(size=6000) > 0
    ample = build("ovo+twsvm", cache_size=60).fit(rows, labels)
    outcomes = set()
    for cache_size in 10, 15, 20, 25:
        try:
            model = build("ovo+twsvm", cache_size=cache_size).fit(rows, labels)
        except multitwin.LimitError:
            outcomes.add("refused")
        else:
            outcomes.add("solved")
            assert model.n_iter_.sum() < 3 * ample.n_iter_.sum()
    assert outcomes == {"refused", "solved"}
