import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import joblib
import numpy as np
import psutil
import pytest
import sklearn
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from multitwin import observing
from multitwin.contracts import hookimpl
from multitwin.experiments import ablate
from multitwin.experiments.ablation.workers import hire

distributed = pytest.importorskip("distributed")


def saboteur(flag=None):
    """An SVC that kills its process: always, or only the first time, which `flag` records."""

    class Saboteur(SVC):  # Local, so that it travels to the workers by value.
        def fit(self, X, y):
            try:
                if flag is not None:
                    Path(flag).touch(exist_ok=False)
            except FileExistsError:
                return super().fit(X, y)
            os._exit(1)

    return Saboteur()


def run(middle, **options):
    models = {"before": SVC(C=0.1), "middle": middle, "after": SVC(C=10)}
    return ablate("wine", strategies=(), baselines=models, progress=False, **options)


@pytest.fixture(scope="module")
def client():
    config = {
        "distributed.scheduler.allowed-failures": 1,
        # This long after a crash, the cluster drops that worker for good if it is down again.
        "distributed.deploy.lost-worker-timeout": "1h",
    }
    with (
        pytest.importorskip("dask").config.set(config),
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_a_cluster_finishes_the_run_when_a_worker_is_killed(client, tmp_path):
    before = set(client.run(os.getpid).values())
    results = run(saboteur(tmp_path / "killed"), repeats=3, scheduler=client.scheduler.address)
    client.wait_for_workers(2)
    assert len(before - set(client.run(os.getpid).values())) == 1
    local = run(SVC(), repeats=3, n_jobs=1)
    np.testing.assert_array_equal(np.stack(results["predictions"]), np.stack(local["predictions"]))


def test_joblibs_own_dask_backend_works_too(client):
    def process(model, X, y):
        return os.getpid()

    with joblib.parallel_config("dask"):
        results = run(SVC(), repeats=1, scoring=process)
    assert set(results["score"]) <= set(client.run(os.getpid).values())


def test_a_cluster_with_other_code_is_refused(client):
    with pytest.raises(ValueError, match="different joblib"), hire(1, client, {"joblib": "older"}):
        pass


@pytest.mark.parametrize("backend", ["loky", "scheduler", "dask"])
def test_a_cell_that_always_crashes_its_process_fails_alone(backend, client):
    options = {"scheduler": client} if backend == "scheduler" else {}
    with (
        joblib.parallel_config("loky" if options else backend),
        pytest.warns(UserWarning, match="1 of 3 cells failed.*crashed"),
    ):
        results = run(saboteur(), repeats=1, n_jobs=2, **options)
    assert list(results["accuracy"].isna()) == [False, True, False]


@pytest.mark.parametrize(
    ("on_cluster", "container"), [(False, "pandas"), (False, "polars"), (True, "pandas")]
)
def test_workers_use_the_callers_sklearn_config(on_cluster, container, client):
    datasets = {"wine": load_wine(return_X_y=True, as_frame=True)}
    options = {"strategies": (), "repeats": 1, "feature_noise": [0, 0.1], "progress": False}
    selector = make_column_transformer(("passthrough", ["flavanoids", "proline"]))
    options["baselines"] = {"by name": make_pipeline(selector, SVC())}
    with sklearn.config_context(transform_output=container):
        expected = ablate(datasets, n_jobs=1, **options)
        results = ablate(datasets, n_jobs=2, scheduler=client if on_cluster else None, **options)
    assert results["error"].isna().all()
    assert list(results["accuracy"]) == list(expected["accuracy"])


def test_cells_stored_under_another_sklearn_config_are_not_reused(tmp_path):
    run(SVC(), repeats=1, n_jobs=1, store=tmp_path)
    with sklearn.config_context(display="text"):
        assert run(SVC(), repeats=1, n_jobs=1, store=tmp_path)["resumed"].all()
    with sklearn.config_context(transform_output="pandas"):
        assert not run(SVC(), repeats=1, n_jobs=1, store=tmp_path)["resumed"].any()


@pytest.mark.parametrize("action", ["restart", "close"])
def test_interrupted_cluster_raises_with_a_message_and_the_study_resumes(action, client, tmp_path):
    blocker = tmp_path / "blocker"
    blocker.touch()

    class BlockedSVC(SVC):
        def fit(self, X, y):
            while blocker.exists():
                time.sleep(0.05)
            return super().fit(X, y)

    class Interrupter:
        @hookimpl
        def cell_finished(self):
            getattr(second_client, action)()
            blocker.unlink()

    models = {"quick": SVC(), "blocked": BlockedSVC()}
    options = {"strategies": (), "baselines": models, "repeats": 1, "store": tmp_path / "cells"}
    client.wait_for_workers(2)
    with (
        distributed.Client(client.scheduler.address, set_as_default=False) as second_client,
        observing(Interrupter()),
        pytest.raises(RuntimeError, match=r"restarted or the client was closed.*to resume"),
    ):
        ablate("wine", scheduler=second_client, **options)
    results = ablate("wine", scheduler=client, **options)
    assert list(results["resumed"]) == [True, False]
    assert results["error"].isna().all()


ENDLESS = """
import os, time
import multitwin
from sklearn.dummy import DummyClassifier

class Endless(DummyClassifier):
    def fit(self, X, y):
        print("fitting", flush=True)
        time.sleep(120)

multitwin.ablate("iris", strategies=(), baselines={"endless": Endless()}, n_jobs=2, progress=False)
"""


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_local_workers_end_with_their_caller(ending):
    with subprocess.Popen([sys.executable, "-c", ENDLESS], stdout=subprocess.PIPE) as caller:
        assert b"fitting" in caller.stdout.readline()
        children = psutil.Process(caller.pid).children(recursive=True)
        getattr(caller, ending)()
        deadline = time.monotonic() + 20
        while any(map(is_alive, children)) and time.monotonic() < deadline:
            time.sleep(0.1)
    survivors = list(filter(is_alive, children))
    for survivor in survivors:
        survivor.kill()
    assert len(children) >= 2
    assert not survivors
