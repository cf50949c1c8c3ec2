"""Finding pictures and videos in folders, and writing files whole."""

import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from crackkeras.errors import InputError

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".avif"}
    | {".heic", ".heif", ".hif", ".jp2", ".pgm", ".ppm", ".pbm", ".pnm"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mts", ".m2ts", ".ts", ".mpg", ".mpeg", ".wmv", ".3gp"}
)
MAX_LABEL_BYTES = 10**9
PARTIAL = ".partial"
_JUNK_FOLDERS = {"__MACOSX", "@eaDir", "lost+found", "$RECYCLE.BIN", "System Volume Information"}


def find_files(folder: Path, *, skip: Callable[[Path], bool] = lambda _: False) -> list[Path]:
    """Every visible file under a folder, sorted, following links but never in a circle.

    A subfolder for which `skip` is true is left out with all that is in it.
    """
    return sorted(_walk(folder, frozenset(), skip))


def _walk(folder: Path, above: frozenset[Path], skip: Callable[[Path], bool]) -> Iterator[Path]:
    real = folder.resolve()
    if real in above or (above and skip(folder)):
        return
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        raise InputError(f"{folder} cannot be listed ({error.strerror}); check the path") from error
    for entry in entries:
        if entry.name.startswith(".") or entry.name in _JUNK_FOLDERS:
            continue
        if entry.is_dir():
            yield from _walk(folder / entry.name, above | {real}, skip)
        else:
            yield folder / entry.name


def check_label_size(path: Path) -> None:
    """Refuse a label file that would take many times its size in memory to parse."""
    if (size := path.stat().st_size) > MAX_LABEL_BYTES:
        raise InputError(
            f"{path} has {size // 10**6:,} MB, over the limit of {MAX_LABEL_BYTES // 10**6:,} MB "
            "for a label file; export the labels in parts"
        )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a hidden path to write to, which takes the place of `path` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
