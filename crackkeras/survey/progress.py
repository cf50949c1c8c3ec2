"""How far a run has come, and how long is left."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from crackkeras.results.folder import Record


class Progress:
    """Follows a run and shows nothing. Inputs are counted, a video or a raster in fractions."""

    @contextmanager
    def running(self, total: int) -> Iterator[None]:
        """Spans the work on `total` inputs."""
        yield

    def finished(self, record: Record, share: float) -> None:
        """A piece is done, or has failed."""

    def within(self, name: str, share: float) -> None:
        """A long piece has come this far. Any thread may say so."""

    def note(self, words: str) -> None:
        """Something that the user should know."""


class Shown(Progress):
    """On standard error: a bar in a terminal, else a line now and then. Failures show as they happen."""

    LINE_EVERY_S = 10

    def __init__(self) -> None:
        self._total, self._done, self._parts = 0, 0.0, dict[str, float]()
        self._started = self._printed = time.monotonic()
        self._bar = None
        if sys.stderr.isatty():
            from rich import console, progress

            self._bar = progress.Progress(
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TaskProgressColumn(),
                progress.TimeRemainingColumn(),
                "left",
                console=console.Console(stderr=True, soft_wrap=True),
                transient=True,
                refresh_per_second=4,
            )

    @contextmanager
    def running(self, total: int) -> Iterator[None]:
        self._total, self._started = total, time.monotonic()
        if self._bar is None:
            yield
            return
        self._bar.add_task("", total=total)
        with self._bar:
            yield

    def finished(self, record: Record, share: float) -> None:
        if record["error"]:
            self.note(f"failed: {record['error']}")
        self._parts.pop(record["image"], None)
        self._done += share
        self._show()

    def within(self, name: str, share: float) -> None:
        self._parts[name] = share
        self._show()

    def note(self, words: str) -> None:
        print(words, file=sys.stderr)

    def _show(self) -> None:
        done, now = self._done + sum(self._parts.copy().values()), time.monotonic()
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], completed=done)
        elif done and now - self._printed >= self.LINE_EVERY_S:
            self._printed = now
            left = timedelta(seconds=round((now - self._started) * max(self._total / done - 1, 0)))
            print(f"{int(done)}/{self._total} ({done / self._total:.0%}), {left} left", file=sys.stderr)
