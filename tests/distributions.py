"""Real distributions in a temporary folder, and a fresh interpreter that sees them."""

import os
import subprocess
import sys
from textwrap import dedent


def install(folder, name, entry_points, **modules):
    """`entry_points` maps a group to its names and their targets; `modules` give source code."""
    info = folder / f"{name.replace('-', '_')}-1.2.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2\n")
    lines = []
    for group, points in entry_points.items():
        lines += [f"[{group}]", *(f"{key} = {target}" for key, target in points.items())]
    (info / "entry_points.txt").write_text("\n".join(lines))
    for module, source in modules.items():
        (folder / f"{module}.py").write_text(dedent(source), encoding="utf-8")


def run(folder, code):
    """Run `code` with `folder` on the path, and return what it printed."""
    environment = os.environ | {"PYTHONPATH": str(folder), "PYTHONUTF8": "1", "COLUMNS": "250"}
    command = [sys.executable, "-c", dedent(code)]
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
