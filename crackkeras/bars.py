"""The one way to show progress, on standard error: a bar in a terminal, and else a line now and then.

`for item in with_bar(items, "Reading")` follows a loop. For other work, use
`with progress("Downloading", size) as bar` and call `bar.advance(amount)` or `bar.reach(done)`.
Bars may nest. Whatever is printed to standard error meanwhile appears above them.
"""

import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID


LINE_EVERY_S = 10
_changing = threading.Lock()


class Bar:
    """How far some work has come. A `total` of None is unknown, and one of 1 makes `done` a share."""

    def __init__(self, title: str, total: float | None, task: TaskID | None) -> None:
        self.title, self.total, self.done, self._task = title, total, 0.0, task
        self._started = self._printed = time.monotonic()

    def advance(self, amount: float = 1) -> None:
        self.reach(self.done + amount)

    def reach(self, done: float) -> None:
        self.done, now = done, time.monotonic()
        if self._task is not None:
            _display().update(self._task, completed=done)
        elif done and self.total and now - self._printed >= LINE_EVERY_S:
            self._printed = now
            left = timedelta(seconds=round((now - self._started) * max(self.total / done - 1, 0)))
            count = f" {int(done)}/{self.total:.0f}" * (self.total > 1)
            say(f"{self.title}{count} ({done / self.total:.0%}), {left} left")


@contextmanager
def progress(title: str, total: float | None) -> Iterator[Bar]:
    """Show a bar while the block runs."""
    if not sys.stderr.isatty():
        yield Bar(title, total, None)
        return
    with _changing:
        display = _display()
        task = display.add_task(title, total=total)
        display.start()
    try:
        yield Bar(title, total, task)
    finally:
        with _changing:
            display.remove_task(task)
            if not display.tasks:
                display.stop()


def with_bar[T](items: Iterable[T], title: str, total: int | None = None) -> Iterator[T]:
    """Pass the items on, and show how many have gone by."""
    with progress(title, len(items) if isinstance(items, Sized) else total) as bar:
        for item in items:
            yield item
            bar.advance()


def say(words: str) -> None:
    """Tell the user something, above any bars."""
    print(words, file=sys.stderr)


@cache
def _display() -> Progress:
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    columns = TextColumn("{task.description}", markup=False), *Progress.get_default_columns()[1:]
    console = Console(stderr=True, soft_wrap=True)
    return Progress(*columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=4)
