"""Reads a report's files back as their readers would."""

import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.links, self.rows = set(), [], [], []
        self._in_a_cell = False
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
            self._in_a_cell = True

    def handle_endtag(self, tag):
        self._in_a_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self.texts.append(data)
        if self._in_a_cell:
            self.rows[-1][-1] += data


def rendered(path):
    return Page(MarkdownIt().enable(["table", "strikethrough"]).render(path.read_text("utf-8")))


def table_in(path):
    """A Markdown table's rows, the header too, by their first cells."""
    return {first: rest for first, *rest in rendered(path).rows}


def pdf_text(folder):
    """Compiles experiments.tex. The test is skipped where that cannot be done."""
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("pdflatex or pdftotext is not installed")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "experiments.tex"]
    log = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
    assert log.returncode == 0, log.stdout[-1500:]
    assert "Overfull \\vbox" not in log.stdout
    command = ["pdftotext", "-layout", "experiments.pdf", "-"]
    text = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8").stdout
    return " ".join(text.split())
