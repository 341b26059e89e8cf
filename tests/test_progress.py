"""Progress bars in a notebook, and beside other output."""

import builtins
import io
import sys
from contextlib import redirect_stdout

import pytest
from builtin_parts import blobs

from multitwin import TwinClassifierCV, ablate, build, observing
from multitwin.contracts import hookimpl

X, y, _ = blobs()
SEARCH_OPTIONS = {"param_grid": {"gamma": [1, 2]}, "search": "exhaustive", "verbose": True}
STUDY_OPTIONS = {"strategies": "ovo", "learners": "mnp", "repeats": 2, "n_jobs": 1}
WORKLOADS = pytest.mark.parametrize(
    ("run_workload", "final_count"),
    [
        pytest.param(lambda: build(verbose=True).fit(X, y), "6/6", id="fit"),
        pytest.param(lambda: TwinClassifierCV(**SEARCH_OPTIONS).fit(X, y), "10/10", id="search"),
        pytest.param(lambda: ablate({"d": (X, y)}, **STUDY_OPTIONS), "2/2", id="study"),
    ],
)


class ZMQInteractiveShell:
    """rich recognizes a notebook by this class name."""


@WORKLOADS
def test_notebook_without_ipywidgets_gets_one_redrawn_line(
    run_workload, final_count, monkeypatch, capsys, recwarn
):
    monkeypatch.setattr(builtins, "get_ipython", ZMQInteractiveShell, raising=False)
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    run_workload()
    output, errors = capsys.readouterr()
    _, first_frame, *_, last_frame = errors.split("\n")[-2].split("\r")
    assert " 0/" in first_frame
    assert final_count in last_frame
    assert (output, [str(warning.message) for warning in recwarn]) == ("", [])


@WORKLOADS
def test_bar_on_a_terminal_leaves_standard_output_alone(
    run_workload, final_count, monkeypatch, capsys
):
    class Printer:
        @hookimpl
        def planes_solved(self):
            print("[solved]")

    with observing(Printer()), redirect_stdout(io.StringIO()) as expected:
        run_workload()
    capsys.readouterr()
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    with observing(Printer()), redirect_stdout(io.StringIO()) as output:
        run_workload()
    errors = capsys.readouterr().err
    assert output.getvalue() == expected.getvalue() != ""
    assert final_count in errors
    assert "solved" not in errors
