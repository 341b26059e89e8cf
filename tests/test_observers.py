"""Observers hear of fits, searches and studies, and change nothing."""

import threading
from collections import Counter

import numpy as np
import pytest
from builtin_parts import blobs
from distributions import install, run
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from multitwin import PluginError, TwinClassifierCV, ablate, build, observers, observing
from multitwin.contracts import hookimpl
from multitwin.experiments import MultiSVM

X, y, QUERY = blobs()


class Diary:
    def __init__(self):
        self.events, self.rounds, self.solved, self.scores, self.rows = [], {}, {}, [], []

    @hookimpl
    def fit_started(self):
        self.events.append("fit")

    @hookimpl
    def planes_planned(self, count):
        self.events.append(count)

    @hookimpl
    def round_finished(self, planes, residuals):
        for plane, residual in zip(planes, residuals, strict=True):
            self.rounds.setdefault(plane, []).append(residual)

    @hookimpl
    def planes_solved(self, planes, objectives):
        self.solved |= dict(zip(planes, objectives, strict=True))

    @hookimpl
    def fit_finished(self, estimator, error):
        self.events.append(type(error).__name__ if error else hasattr(estimator, "classes_"))

    @hookimpl
    def search_started(self, fits):
        self.events.append(f"search of {fits}")

    @hookimpl
    def candidate_scored(self, params, fold, score):
        self.scores.append((params, fold, score))

    @hookimpl
    def search_finished(self, search):
        self.events.append(search.best_params_)

    @hookimpl
    def study_started(self, cells, stored):
        self.events.append((cells, stored))

    @hookimpl
    def cell_finished(self, row):
        self.rows.append(row)

    @hookimpl
    def study_finished(self, error):
        self.events.append(f"study: {error}")


def test_a_fit_can_be_traced_to_its_final_residuals():
    rows, labels, query = blobs((400, 330, 350, 300))
    with observing(diary := Diary()):
        model = build("ovo").fit(rows, labels)
    assert diary.events == ["fit", 12, True]
    assert max(trace[0] for trace in diary.rounds.values()) > model.tol
    for p, plane in enumerate(model.planes_):
        assert diary.rounds[p][-1] == plane.residual
        assert diary.solved[p] == plane.objective
    unobserved = build("ovo").fit(rows, labels)
    assert_array_equal(model.plane_values(query), unobserved.plane_values(query))
    assert len(diary.events) == 3


def test_multi_svm_is_one_plane_of_rounds():
    with observing(diary := Diary()):
        model = MultiSVM().fit(X, y)
    assert diary.events == ["fit", True]
    assert diary.rounds[0][-1] == model.residual_


def test_a_failure_is_heard_and_still_raised():
    with observing(diary := Diary()), pytest.raises(ValueError, match="at least two"):
        build().fit(X, 0 * y)
    assert diary.events == ["fit", "ValueError"]


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_a_search_on_threads(in_pipeline):
    rows, labels, _ = blobs((200, 170, 180))
    model = make_pipeline(StandardScaler(), build()) if in_pipeline else build()
    name = "twinclassifier__gamma" if in_pipeline else "gamma"
    search = TwinClassifierCV(
        model, param_grid={name: [0.1, 9]}, search="exhaustive", cv=3, n_jobs=2
    )
    with observing(diary := Diary()):
        search.fit(rows, labels)
    assert (diary.events[0], diary.events[-1]) == ("search of 6", search.best_params_)
    assert Counter(diary.events[1:-1]) == {"fit": 7, 6: 7, True: 7}
    assert len(diary.scores) == 6
    for params, fold, score in diary.scores:
        at = search.cv_results_["params"].index(params)
        assert score == search.cv_results_[f"split{fold}_test_score"][at]


def test_a_study(tmp_path):
    options = {"strategies": "ovo", "learners": "lstsvm", "n_jobs": 2, "progress": False}
    ablate("iris", repeats=1, store=tmp_path, **options)
    with observing(diary := Diary()):
        results = ablate("iris", repeats=3, store=tmp_path, **options)
    assert diary.events == [(2, 1), "study: None"]
    heard = {row["split"]: row["accuracy"] for row in diary.rows}
    assert heard == results.set_index("split")["accuracy"].loc[[1, 2]].to_dict()


def test_blocks_nest_and_another_thread_is_not_heard():
    with observing(outer := Diary()):
        with observing(inner := Diary()):
            build().fit(X, y)
        build("ova").fit(X, y)
        stranger = threading.Thread(target=build().fit, args=(X, y))
        stranger.start()
        stranger.join()
    assert inner.events == ["fit", 6, True]
    assert outer.events == ["fit", 6, True, "fit", 3, True]


def test_an_observers_error_is_a_warning_and_fails_no_candidate():
    class Faulty:
        @hookimpl
        def planes_solved(self, planes, residuals):
            planes[:], residuals[:] = 0, np.nan
            raise OSError("the tracker is down")

    search = TwinClassifierCV(param_grid={"gamma": [0.1, 9]})
    expected = search.fit(X, y).cv_results_["mean_test_score"]
    before, after = Diary(), Diary()
    message = "Faulty failed in planes_solved.*tracker is down"
    with observing(before, Faulty(), after), pytest.warns(UserWarning, match=message):
        assert_allclose(search.fit(X, y).cv_results_["mean_test_score"], expected)
    assert before.solved
    assert after.solved


def test_equal_observers_are_each_told_and_one_given_twice_is_told_once():
    class Counts(list):
        @hookimpl
        def fit_finished(self):
            self.append(1)

    one, other = Counts(), Counts()
    with observing(one, other, one):
        build().fit(X, y)
    assert one == other == [1]


def test_what_an_observer_fits_is_not_heard():
    class Refits(list):
        @hookimpl
        def fit_finished(self):
            self.append(build(verbose=True, n_jobs=2).fit(*blobs((400, 330, 350))[:2]))

    with observing(refits := Refits()):
        build().fit(X, y)
    assert len(refits) == 1


class Misspelt:
    @hookimpl
    def fit_began(self):
        """No such event."""


class WantsTooMuch:
    @hookimpl
    def fit_started(self, rows):
        """No such argument."""


@pytest.mark.parametrize(
    ("observer", "message"),
    [
        (Misspelt(), "fit_began"),
        (WantsTooMuch(), "rows"),
        (object(), "no function marked @hookimpl"),
        (Diary, "an instance or a module"),
    ],
)
def test_a_mistaken_observer_is_refused_at_once(observer, message):
    with pytest.raises(PluginError, match=message), observing(observer):
        pytest.fail("The block began.")


def test_with_nobody_listening_no_hook_is_called(monkeypatch):
    calls = []
    monkeypatch.setattr(observers, "_installed", tuple)
    monkeypatch.setattr(observers._Listener, "hear", lambda *arguments: calls.append(arguments))
    TwinClassifierCV(cv=2).fit(X, y)
    assert not calls
    build(verbose=True).fit(X, y)
    assert calls


def test_a_search_shows_its_own_bar_alone(capfd):
    TwinClassifierCV(param_grid={"gamma": [1, 2]}, search="exhaustive", verbose=True).fit(X, y)
    shown = capfd.readouterr().err
    assert "10/10" in shown
    assert "Planes" not in shown


def test_an_installed_observer_hears_every_fit_and_a_broken_one_is_left_out(tmp_path):
    tracker = '''
        """Prints the number of planes."""
        from multitwin.contracts import hookimpl

        @hookimpl
        def planes_planned(count):
            print("planes:", count)
    '''
    points = {"multitwin.observers": {"tracker": "tracker", "lost": "no_such_module"}}
    install(tmp_path, "watch", points, tracker=tracker)
    code = """
        import sys, warnings, multitwin, multitwin.cli
        warnings.showwarning = lambda message, *_: print(message)
        multitwin.build().fit([[0], [1], [2]], [0, 1, 2])
        sys.argv[1:] = ["list"]
        multitwin.cli.main()
    """
    shown = " ".join(run(tmp_path, code).split())
    assert "'lost' is left out" in shown
    assert "planes: 6" in shown
    assert "tracker watch 1.2 Prints the number of planes." in shown
