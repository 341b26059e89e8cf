"""Runs cells through joblib, on local cores or a Dask cluster, and outlives a worker's death."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import attrs
import psutil
from joblib import Parallel, delayed
from joblib.parallel import ParallelBackendBase, get_active_backend

from multitwin.experiments.ablation.cell import Cell
from multitwin.experiments.ablation.fingerprint import package_digest
from multitwin.experiments.ablation.outcome import Outcome

type Packages = Mapping[str, str | None]

_WATCH_SECONDS = 0.5


@attrs.frozen
class Workers:
    n_jobs: int | None
    packages: Packages
    backend: Any = None

    def run(self, cells: Mapping[str, Cell]) -> Iterator[tuple[str, Outcome]]:
        """Each cell's key and outcome, as soon as it is done."""
        pending = dict(cells)
        while pending:
            try:
                for key, outcome in self._start(list(pending.items())):
                    del pending[key]
                    yield key, outcome
            except BrokenExecutor:
                # The cell that crashed is among the oldest. Alone, it can crash nothing else.
                oldest = next(iter(pending))
                yield self._run_alone(oldest, pending.pop(oldest))

    def _run_alone(self, key: str, cell: Cell) -> tuple[str, Outcome]:
        try:
            [finished] = self._start([(key, cell)])
        except BrokenExecutor as error:
            return key, Outcome(error=f"The worker process crashed. {error}")
        return finished

    def _start(self, cells: list[tuple[str, Cell]]) -> Iterator[tuple[str, Outcome]]:
        parallel = Parallel(
            self.n_jobs,
            backend=self.backend,
            return_as="generator_unordered",
            batch_size=1,
            # joblib reuses local workers, with the modules that they once imported, for as long
            # as these two stay the same. Edited code thus gets new workers.
            initializer=_end_with,
            initargs=(os.getpid(), sorted(self.packages.items())),
        )
        finished: Iterator[tuple[str, Outcome]] = parallel(delayed(_run)(*item) for item in cells)
        return finished


def _end_with(caller: int, _packages: object) -> None:
    """Make this worker end when the caller does, since a killed caller cannot tell it to."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(caller)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _run(key: str, cell: Cell) -> tuple[str, Outcome]:
    return key, cell.run()


@contextmanager
def hire(n_jobs: int | None, scheduler: Any, packages: Packages) -> Iterator[Workers]:
    """Local workers, or those of `scheduler`: a Dask address, cluster or client."""
    backend, submit_options = get_active_backend()[0], {}
    if scheduler is None and n_jobs != 1 and type(backend).__name__ == "DaskDistributedBackend":
        scheduler, submit_options = backend.client, backend.submit_kwargs
    if scheduler is None:
        yield Workers(n_jobs, packages)
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise ImportError("A scheduler needs Dask: pip install 'multitwin[dask]'") from error
    connect: Any = Client
    given = isinstance(scheduler, Client)
    with nullcontext(scheduler) if given else connect(scheduler, set_as_default=False) as client:
        _require_same_code(client, packages)
        try:
            yield Workers(-1, packages, _Cluster(client, submit_options))
        except Exception as error:
            # A closed client raises whichever error its next call happens to meet.
            if not isinstance(error, CancelledError) and client.status == "running":
                raise
            raise RuntimeError(
                "Dask cancelled the study's unfinished cells: the cluster was restarted or the "
                "client was closed. Run the study again with the same store (--out) to resume."
            ) from error


def _require_same_code(client: Any, packages: Packages) -> None:
    """Results are stored under this machine's code, so no other code may compute them."""
    for package, digest in packages.items():
        for worker, theirs in client.run(package_digest, package).items():
            if digest is not None and theirs not in (None, digest):
                raise ValueError(
                    f"The Dask worker {worker} has a different {package} from this machine's. "
                    "Install the same version on both, and restart the worker."
                )


class _Cluster(ParallelBackendBase):  # type: ignore[misc]
    """joblib's own Dask backend waits for ever on a task that kills each worker it is sent to."""

    supports_retrieve_callback = True

    def __init__(self, client: Any, submit_options: Mapping[str, Any]) -> None:
        super().__init__(nesting_level=0)
        self.client, self.submit_options = client, submit_options
        self.executor = client.get_executor(pure=False)

    def effective_n_jobs(self, n_jobs: int) -> int:
        # Told of one job, joblib would run it in this process.
        return max(2, int(sum(self.client.nthreads().values())))

    def submit(self, func: Any, callback: Callable[[Any], None]) -> Future[Any]:
        future: Future[Any] = self.executor.submit(func, **self.submit_options)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Future[Any]) -> Any:
        from distributed import KilledWorker

        try:
            return future.result()
        except KilledWorker as error:
            raise BrokenExecutor(str(error)) from error

    def abort_everything(self, ensure_ready: bool = True) -> None:
        self.executor.shutdown(wait=False)
        self.executor = self.client.get_executor(pure=False)
