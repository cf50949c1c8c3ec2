"""From the paths that a user gives to the inputs of a run."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from crackkeras.bars import say
from crackkeras.errors import InputError
from crackkeras.measuring.scale_table import read_scales
from crackkeras.media.files import PHOTO_SUFFIXES, VIDEO_SUFFIXES, find_files
from crackkeras.media.outputs import is_output
from crackkeras.media.rasters import sidecars
from crackkeras.results.sources import Source

_RAW_SUFFIXES = (".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".rw2", ".raf", ".ecw", ".sid", ".jxl")


def as_paths(given: object) -> list[Path]:
    """One path, or any number of them."""
    items: list[Any] = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for item in items:
        if not isinstance(item, str | os.PathLike):
            raise InputError(f"a path is wanted, not {type(item).__name__}; give an array to a Detector")
    return [Path(item).expanduser() for item in items]


def find_sources(inputs: Sequence[Path]) -> list[Source]:
    """The files given, and the photos and videos under the folders given, each once."""
    names: dict[Path, str] = {}
    others: Counter[str] = Counter()
    for given in inputs:
        if not given.exists():
            raise InputError(f"{given} does not exist; check the path")
        if not given.is_dir():
            names.setdefault(given.parent.resolve() / given.name, given.name)
            continue
        for path in find_files(folder := given.resolve(), skip=is_output):
            if path.suffix.lower() in PHOTO_SUFFIXES | VIDEO_SUFFIXES:
                names.setdefault(path, path.relative_to(folder).as_posix())
            else:
                others[path.suffix.lower()] += 1
    unread = ", ".join(f"{others[suffix]} {suffix}" for suffix in _RAW_SUFFIXES if others[suffix])
    advice = f"; {unread} cannot be read: export as JPEG or TIFF" if unread else ""
    if not names:
        raise InputError(
            f"{', '.join(map(str, inputs))} holds no photo or video{advice or '; check the path'}"
        )
    if advice:
        say(f"Found {len(names)} photos and videos{advice}")
    return [Source(path, name, sidecars(path), photo=path) for path, name in names.items()]


def with_scales(sources: Sequence[Source], table: Path | None) -> list[Source]:
    """Give each input its photo's row of a table of scales, so that a changed row redoes it."""
    if table is None:
        return list(sources)
    scales = read_scales(table, [(source.name, source.photo or source.path) for source in sources])
    return [replace(source, mm_per_px=scale) for source, scale in zip(sources, scales, strict=True)]
