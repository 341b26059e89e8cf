"""Installations that differ from a developer's: in their libraries, their cache or their LAPACK."""

import ctypes
import os
import subprocess
import sys
import tomllib
from pathlib import Path
from textwrap import dedent

import numba
import numpy as np
import pytest
from distributions import run
from llvmlite import binding
from packaging.requirements import Requirement

from multitwin.runtime import lapack

PROJECT = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text("utf-8"))
REQUIREMENTS = [Requirement(line) for line in PROJECT["project"]["dependencies"]]


@pytest.mark.parametrize(
    ("python", "system", "machine", "kernel", "has_wheel"),
    [
        ("3.14", "linux", "x86_64", "#1 SMP", True),
        ("3.14", "win32", "AMD64", "10.0.26100", True),
        ("3.14", "darwin", "arm64", "Darwin Kernel Version 24.1.0: root", True),
        ("3.14", "darwin", "arm64", "Darwin Kernel Version 23.6.0: root", False),
        ("3.14", "win32", "ARM64", "10.0.26100", False),
        ("3.15", "linux", "x86_64", "#1 SMP", False),
    ],
)
def test_the_gpl_solver_is_required_where_it_has_wheels(python, system, machine, kernel, has_wheel):
    place = {"python_version": python, "sys_platform": system}
    place |= {"platform_machine": machine, "platform_version": kernel}
    required = [
        each.name for each in REQUIREMENTS if not each.marker or each.marker.evaluate(place)
    ]
    assert ("cvxopt" in required) == has_wheel


def test_without_the_gpl_solver_only_that_solver_is_refused(tmp_path):
    printed = run(
        tmp_path,
        """
        import sys
        from importlib import metadata

        sys.modules["cvxopt"], version = None, metadata.version
        metadata.version = lambda name: version("absent" if name == "cvxopt" else name)
        import multitwin

        options = {"strategies": "ovo", "learners": "mnp", "repeats": 1, "n_jobs": 1}
        [cell] = multitwin.ablate("iris", **options).itertuples()
        print(cell.accuracy > 0.9, "cvxopt" in cell.versions)
        try:
            multitwin.build(solver="cvxopt")
        except multitwin.PluginError as error:
            print(error)
        """,
    )
    outcome, refusal = printed.splitlines()
    assert outcome == "True False"
    reason, _, others = refusal.partition("Solvers that can")
    assert "pip install cvxopt" in reason
    assert "scipy" in others
    assert "cvxopt" not in others


DEPENDENT_MODULES = {
    "loops": """
        import outer, unrelated
        from intrinsics import get_intrinsic_factor
        from multitwin.runtime.jit import compiled
        from overloads import get_overloaded_factor

        @compiled
        def double(x):
            return outer.scale(x) * get_intrinsic_factor() * get_overloaded_factor()
    """,
    "outer": """
        from constants import FACTOR
        from inner import get_factor
        from multitwin.runtime.jit import merged

        @merged
        def scale(x):
            return x * FACTOR * get_factor()
    """,
    "inner": """
        from multitwin.runtime.jit import inlined

        @inlined
        def get_factor():
            return 1
    """,
    "constants": "FACTOR = 1",
    "intrinsics": """
        from numba import extending, types

        @extending.intrinsic
        def get_intrinsic_factor(_):
            return types.intp(), lambda context, *_: context.get_constant(types.intp, 1)
    """,
    "overloads": """
        from numba import extending

        def get_overloaded_factor():
            raise NotImplementedError

        @extending.overload(get_overloaded_factor)
        def implement():
            return lambda: 1
    """,
    "unrelated": "UNUSED = 1",
}


class TestTheCompileCache:
    SOURCE = "from multitwin.runtime.jit import compiled\n@compiled\ndef double(x): return 2 * x"

    @pytest.fixture
    def double(self, tmp_path):
        """Doubles 21 in a new process, and says whether the cache served."""
        (tmp_path / "loops.py").write_text(self.SOURCE)

        def double(before=""):
            code = f"from loops import double\n{before}\n"
            code += "print(double(21), len(double.stats.cache_hits))"
            environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
            # Python's own bytecode cache misses an edit of equal length within one second.
            command = [sys.executable, "-B", "-c", code]
            done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
            assert done.returncode == 0, done.stderr.decode()
            return done.stdout.split()

        return double

    @pytest.mark.parametrize(("suffix", "length"), [("nbi", 0), ("nbc", 0), ("nbc", 100)])
    def test_is_mended_when_a_file_is_cut_short(self, double, tmp_path, suffix, length):
        double()
        [file] = tmp_path.glob(f"cache/*/*.{suffix}")
        file.write_bytes(file.read_bytes()[:length])
        assert double() == [b"42", b"0"]
        assert double() == [b"42", b"1"]

    @pytest.fixture
    def dependencies(self, double, tmp_path):
        """Makes `double` return the product of its argument and factors from other files."""
        for name, source in DEPENDENT_MODULES.items():
            (tmp_path / f"{name}.py").write_text(dedent(source))

    @pytest.mark.usefixtures("dependencies")
    def test_is_invalidated_by_a_change_to_any_dependency(self, double, tmp_path):
        assert double() == [b"21", b"0"]
        (tmp_path / "unrelated.py").write_text("UNUSED = 2")
        assert double() == [b"21", b"1"]
        expected = 21
        for name in "inner", "constants", "intrinsics", "overloads":
            path = tmp_path / f"{name}.py"
            path.write_text(path.read_text().replace("1", "2"))
            expected *= 2
            assert double() == [str(expected).encode(), b"0"], name
        assert double() == [b"336", b"1"]

    @pytest.mark.usefixtures("dependencies")
    def test_is_invalidated_by_an_upgrade_between_import_and_compilation(self, double):
        upgrade = "import pathlib; path = pathlib.Path('inner.py')\n"
        upgrade += "path.write_text(path.read_text().replace('1', '2'))"
        assert double(upgrade) == [b"21", b"0"]
        assert double() == [b"42", b"0"]

    @pytest.mark.parametrize("state", ["enable", "disable"])
    def test_is_filled_without_changing_the_garbage_collector(self, double, state):
        before = f"import gc; gc.{state}(); double(1); print(gc.isenabled())"
        assert double(before) == [str(state == "enable").encode(), b"42", b"0"]

    @pytest.mark.skipif(os.name != "posix", reason="It limits the size of files.")
    def test_may_be_on_a_full_disk(self, double, tmp_path):
        assert double("import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (0, 0))") == [b"42", b"0"]
        assert not list(tmp_path.glob("cache/*/*.nbc"))


@pytest.mark.parametrize("integer", [ctypes.c_int32, ctypes.c_int64])
def test_lapack_of_either_width_reads_our_integers_and_reports_failure(integer):
    seen, number = [], ctypes.POINTER(integer)

    @ctypes.CFUNCTYPE(None, ctypes.c_void_p, number, ctypes.c_void_p, number, number)
    def potrf(triangle, order, matrix, stride, status):
        seen.extend([order[0], stride[0]])
        status[0] = 2

    real = binding.address_of_symbol("multitwin_dpotrf")
    binding.add_symbol("multitwin_dpotrf", ctypes.cast(potrf, ctypes.c_void_p).value)
    try:
        assert not numba.njit(lapack.factorise.py_func)(np.eye(5), 3)
    finally:
        binding.add_symbol("multitwin_dpotrf", real)
    assert seen == [3, 5]
