"""Paths as a run stores them. People send the folder to clients, so it tells little of their disks."""

import os
import re
from pathlib import Path


def stored(out: Path, path: Path) -> str:
    """A path as seen from the run's folder."""
    try:
        return Path(os.path.relpath(path, out.resolve())).as_posix()
    except ValueError:  # On another of Windows's drives.
        return path.as_posix()


def located(out: Path, name: str) -> Path:
    """Where a stored path leads. Version 0.1.0 stored absolute ones, which stay as they are."""
    return Path(os.path.normpath(out.resolve() / name))


def without_folders(words: str, name: str, path: Path, *others: Path) -> str:
    """A message with an input's `name` for its `path`, and without the folders above any of the paths."""
    folders = {str(folder) for one in (path, *others) for folder in one.parents if folder.name}
    words = words.replace(str(path), name)
    for folder in sorted(folders, key=len, reverse=True):
        words = re.sub(rf"(?<![\w.]){re.escape(folder + os.sep)}", "", words)
    return words
