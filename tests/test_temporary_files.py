"""The next run removes a killed process's temporary files, and never a running one's."""

import subprocess
import sys
from contextlib import contextmanager

import pytest
from builtin_parts import blobs

import multitwin
from multitwin.experiments import read_results, write_report

X, y, _ = blobs()
STUDY_OPTIONS = {"strategies": "ovo", "learners": "mnp", "repeats": 1, "n_jobs": 1}
WRITE_FILE = """
import pathlib, sys
from multitwin.storage.atomic import replacing

with replacing(pathlib.Path(sys.argv[1], "other")) as file:
    file.write(b"complete")
    print(flush=True)
    input()
"""
PUBLISH_REPORT = """
import pathlib, sys
from multitwin.experiments.report.folder import publish

replace = pathlib.Path.replace

def pause_before_manifest(source, target):
    if target.name == ".multitwin-report.json":
        print(flush=True)
        input()
    return replace(source, target)

pathlib.Path.replace = pause_before_manifest
publish(pathlib.Path(sys.argv[1]), {"other": b"complete"})
"""


@pytest.fixture(scope="module")
def results():
    return multitwin.ablate({"d": (X, y)}, scoring="accuracy", **STUDY_OPTIONS)


@contextmanager
def start_paused_writer(script, directory):
    command = [sys.executable, "-c", script, directory]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        yield process


def list_temporary_files(directory):
    return {path.name for path in directory.glob(".multitwin-*")} - {".multitwin-report.json"}


@pytest.mark.parametrize("next_run", ["save", "store"])
def test_next_run_removes_files_of_a_killed_writer_but_not_a_running_one(next_run, tmp_path):
    with start_paused_writer(WRITE_FILE, tmp_path) as running:
        running_files = list_temporary_files(tmp_path)
        with start_paused_writer(WRITE_FILE, tmp_path) as killed:
            killed.kill()
        assert list_temporary_files(tmp_path) > running_files
        (tmp_path / ".multitwin-notes.partial").write_text("a user's file")
        if next_run == "save":
            multitwin.save(multitwin.build().fit(X, y), tmp_path / "model.npz")
        else:
            multitwin.ablate({"d": (X, y)}, store=tmp_path, **STUDY_OPTIONS)
        assert list_temporary_files(tmp_path) == {*running_files, ".multitwin-notes.partial"}
        running.communicate(b"\n")
    assert (tmp_path / "other").read_bytes() == b"complete"
    assert list_temporary_files(tmp_path) == {".multitwin-notes.partial"}


def test_killed_report_is_cleaned_up_without_losing_the_earlier_results(results, tmp_path):
    write_report(results, tmp_path)
    with start_paused_writer(PUBLISH_REPORT, tmp_path) as writer:
        staged_files = list_temporary_files(tmp_path)
        multitwin.save(multitwin.build().fit(X, y), tmp_path / "model.npz")
        assert list_temporary_files(tmp_path) == staged_files != set()
        writer.kill()
    write_report(results.assign(accuracy=0.0), tmp_path)
    assert list_temporary_files(tmp_path) == set()
    backup = read_results(tmp_path / ".backups/results-1.csv")
    assert list(backup["accuracy"]) == list(results["accuracy"])
