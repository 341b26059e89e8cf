"""The thread pool of a fit, and its effect on the process-wide BLAS thread limit."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from threadpoolctl import OpenBLASController, threadpool_info, threadpool_limits

from multitwin.runtime.threads import parallel_map, team

INITIAL_LIMIT = 3


def get_blas_limits():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def enter_limits(thread, block, **options):
    thread.submit(lambda: block.enter_context(threadpool_limits(**options))).result()


def test_parallel_map_applies_the_function_once_to_each_item():
    """Threads race for the last items only on a free-threaded build, and rarely."""
    with team(8):
        for _ in range(5000):
            calls = []
            assert parallel_map(calls.append, range(64)) == [None] * 64
            assert sorted(calls) == list(range(64))


@pytest.fixture
def initial_limits():
    """Set from a thread of its own, so that neither thread of a test controls OpenBLAS."""
    with ThreadPoolExecutor(1) as setup_thread, ExitStack() as block:
        enter_limits(setup_thread, block, limits=INITIAL_LIMIT, user_api="blas")
        OpenBLASController.clear_controlling_thread(force=True)
        yield get_blas_limits()
        setup_thread.submit(block.close).result()


@pytest.mark.parametrize(
    "options",
    [{"limits": 1}, {"limits": 2}, {"limits": 1, "user_api": "openmp"}],
    ids=["one thread", "two threads", "OpenMP only"],
)
@pytest.mark.parametrize(
    "steps",
    [
        "start enter finish exit",
        "enter start exit finish",
        "start enter exit finish",
        "enter start finish exit",
        "start enter finish start exit finish",
        "start enter finish start finish exit",
    ],
)
def test_blas_limit_is_restored_after_overlap_with_threadpool_limits(
    steps, options, initial_limits
):
    """A fit starts and finishes here, while another thread enters and exits a limited block."""
    with ThreadPoolExecutor(1) as other_thread, ExitStack() as fit, ExitStack() as block:
        actions = {
            "start": lambda: fit.enter_context(team(None)),
            "finish": fit.close,
            "enter": lambda: enter_limits(other_thread, block, **options),
            "exit": lambda: other_thread.submit(block.close).result(),
        }
        for step in steps.split():
            actions[step]()
        assert get_blas_limits() == initial_limits


def test_limit_of_another_thread_outlasts_the_fit(initial_limits):
    with ThreadPoolExecutor(1) as other_thread, ExitStack() as block:
        with team(None):
            enter_limits(other_thread, block, limits=2)
        limits = get_blas_limits()
        other_thread.submit(block.close).result()
    assert limits == [min(limit, 2) for limit in initial_limits]
