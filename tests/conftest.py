import csv
import io
import sys
from importlib.util import find_spec
from types import SimpleNamespace

import pytest

from multitwin.cli import main
from multitwin.runtime import jit


@pytest.fixture(autouse=True)
def _no_compile_notice(monkeypatch):
    """Any test may be the first of its process to compile."""
    monkeypatch.setattr(jit._CompileNotice, "said", True)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a line of `multitwin` in an empty folder, through the command's own entry point."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        monkeypatch.setattr(sys, "argv", ["multitwin", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return SimpleNamespace(out=out, err=err, rows=list(csv.reader(io.StringIO(out))))

    return run


def pytest_collection_modifyitems(items):
    """A test needs cvxopt if its name or parameters say so."""
    if find_spec("cvxopt") is None:
        for item in items:
            parameters = item.callspec.params if hasattr(item, "callspec") else {}
            if "cvxopt" in f"{item.name} {parameters}".lower():
                item.add_marker(pytest.mark.skip("cvxopt is not installed"))
