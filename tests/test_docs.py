"""The Python examples of the manual run, each page's in order."""

import re
from importlib.metadata import entry_points
from pathlib import Path

import pytest

import multitwin

ROOT = Path(__file__).parent.parent
PAGES = [
    "README.md",
    "docs/models.md",
    "docs/catalogue.md",
    "docs/api.md",
    "docs/scikit-learn.md",
    "docs/tuning.md",
    "docs/saving.md",
    "docs/experiments.md",
    "docs/reports.md",
]


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, tmp_path, monkeypatch):
    text = (ROOT / page).read_text(encoding="utf-8")
    blocks = list(re.finditer(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE))
    assert blocks
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # Workers take longer to start than to run these.
    names = {"__name__": "example"}
    for block in blocks:
        # The blank lines make a traceback's line numbers those of the page.
        source = "\n" * text.count("\n", 0, block.start(1)) + block[1]
        exec(compile(source, ROOT / page, "exec"), names)


def test_the_api_page_lists_every_parameter():
    text = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    first_cells = " ".join(re.findall(r"^\|([^|]*)\|", text, re.MULTILINE))
    parameters = multitwin.TwinClassifier().get_params(deep=False)
    assert [name for name in parameters if f"`{name}`" not in first_cells] == []


def test_the_catalogue_lists_every_installed_learner():
    text = (ROOT / "docs/catalogue.md").read_text(encoding="utf-8")
    table = text.partition("## The models")[2].partition("\n## ")[0]
    first_cells = " ".join(re.findall(r"^\|([^|]*)\|", table, re.MULTILINE))
    installed = entry_points(group="multitwin.learners").names
    assert "lap-twsvm" in installed
    assert [name for name in installed if f"`{name}`" not in first_cells] == []
