"""A Dask cluster as the runner's crew."""

import logging
import sys
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import lru_cache

from crackkeras.errors import InputError
from crackkeras.survey.runner import Crew


@contextmanager
def cluster(address: str) -> Iterator[Crew]:
    """The workers of the scheduler at an address. Dask hands a lost worker's pieces to the others."""
    try:
        import distributed
    except ImportError as error:
        raise InputError("--cluster needs Dask; run: pip install 'crackkeras[cluster]'") from error
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}; start one, or check --cluster") from error

    @lru_cache(maxsize=1)
    def capacity(_period: int) -> int:
        return 4 * max(1, int(sum(client.nthreads().values())))

    with _quiet(), client:
        if not client.nthreads():
            print(f"Waiting for a worker to join {address}", file=sys.stderr)
        try:
            # Workers come and go, so they are counted again every few seconds.
            executor = client.get_executor(pure=False)
            yield Crew(executor, lambda: capacity(int(time.monotonic() / 5)), (distributed.KilledWorker,))
        except (
            CancelledError,
            distributed.comm.CommClosedError,
            distributed.client.ClosedClientError,
        ) as error:
            raise ConnectionError(f"the scheduler at {address} was lost") from error


@contextmanager
def _quiet() -> Iterator[None]:
    """Dask and its event loop log a traceback for every message that a lost scheduler fails to take."""
    names = (
        name for name in list(logging.root.manager.loggerDict) if name.startswith(("distributed", "tornado"))
    )
    levels = {log: log.level for log in map(logging.getLogger, names)}
    for log in levels:
        log.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for log, level in levels.items():
            log.setLevel(level)


def worker_threads() -> int:
    """The threads of the Dask worker that runs this."""
    import distributed

    return int(distributed.get_worker().state.nthreads)
