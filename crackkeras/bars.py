"""Progress bars for long loops."""

import sys
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

T = TypeVar("T")

Track = Callable[[Iterable[Any], str, int], Iterable[Any]]
"""Passes on a number of items, and may show their progress under a title: `with_bar` or `untracked`."""


def with_bar(items: Iterable[T], title: str, total: int | None = None) -> Iterable[T]:
    """Show progress on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, title, total, console=Console(stderr=True), transient=True)


def untracked(items: Iterable[T], title: str, total: int) -> Iterable[T]:
    return items
