"""The progress bars: observers that `verbose=True` and `progress=True` add."""

from time import monotonic

from multitwin.contracts import Ints, hookimpl

_LINES_IN_A_LOG = 10
"""Where a bar cannot be redrawn, a study reports this often."""
_NOTEBOOK_REDRAW_SECONDS = 0.1
"""rich's own interval in a terminal. Each redraw is a message to the browser."""


class _Bar:
    """Writes to standard error, and leaves `sys.stdout` and `sys.stderr` in place."""

    def __init__(self, *, transient: bool = False) -> None:
        # Importing rich takes longer than a small fit.
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        self._console = Console(stderr=True, highlight=False)
        # rich's live display needs ipywidgets in a notebook, where a carriage return also redraws.
        self._is_notebook, self._last_redraw = self._console.is_jupyter, 0.0
        if self._is_notebook:
            # Color codes vary in length, and the end of a longer frame would stay visible.
            self._console = Console(stderr=True, color_system=None, force_jupyter=False)
        self._display = Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            console=self._console,
            transient=transient,
            redirect_stdout=False,
            redirect_stderr=False,
            disable=self._is_notebook,
        )

    @property
    def _can_redraw(self) -> bool:
        return self._is_notebook or self._console.is_interactive

    def _open(self, label: str, total: int | None) -> None:
        self._task = self._display.add_task(label, total=total)
        self._display.start()
        self._redraw_in_notebook()

    def _advance(self, count: int) -> None:
        self._display.advance(self._task, count)
        if monotonic() - self._last_redraw >= _NOTEBOOK_REDRAW_SECONDS:
            self._redraw_in_notebook()

    def _close(self) -> None:
        if self._display.tasks:
            self._redraw_in_notebook(end="\n")
            self._display.stop()

    def _redraw_in_notebook(self, end: str = "") -> None:
        if self._is_notebook:
            with self._console.capture() as capture:
                self._console.print(self._display.make_tasks_table(self._display.tasks[-1:]))
            print(f"\r{capture.get().rstrip()}", end=end, file=self._console.file, flush=True)
            self._last_redraw = monotonic()


class FitBar(_Bar):
    @hookimpl
    def planes_planned(self, count: int) -> None:
        self._open("Planes", count)

    @hookimpl
    def planes_solved(self, planes: Ints) -> None:
        self._advance(len(planes))

    @hookimpl
    def fit_finished(self) -> None:
        self._close()


class SearchBar(_Bar):
    @hookimpl
    def search_started(self, fits: int | None) -> None:
        self._open("Fits", fits)

    @hookimpl
    def candidate_scored(self) -> None:
        self._advance(1)

    @hookimpl
    def search_finished(self) -> None:
        self._close()


class StudyBar(_Bar):
    def __init__(self) -> None:
        super().__init__(transient=True)
        self._done = self._total = 0

    @hookimpl
    def study_started(self, cells: int, stored: int) -> None:
        self._total = cells
        self._console.print(f"{cells} cells to run, {stored} already stored.")
        if self._can_redraw:
            self._open("Running", cells)

    @hookimpl
    def cell_finished(self) -> None:
        lines_before = _LINES_IN_A_LOG * self._done // self._total
        self._done += 1
        if self._can_redraw:
            self._advance(1)
        elif _LINES_IN_A_LOG * self._done // self._total > lines_before:
            self._console.print(f"{self._done} of {self._total} done.")

    @hookimpl
    def study_finished(self) -> None:
        self._close()
