"""A piece of work, and the one function that takes it to its record on any thread or worker."""

import errno
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from crackkeras.errors import InputError
from crackkeras.media.masks import write_mask
from crackkeras.results.folder import DETAILS, MASKS, RUN, Record
from crackkeras.results.sources import Source

if TYPE_CHECKING:
    from crackkeras.media.video import Frame

_DISK_TROUBLE = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS}


@dataclass(frozen=True)
class Piece:
    """A photo, a mask, a raster or one frame of a video, and the folder that its files go to."""

    out: Path
    source: Source
    stamp: str
    frame: "Frame | None" = None

    def mask_name(self, suffix: str = ".png") -> str:
        """Where its mask goes, relative to `out`."""
        return f"{MASKS}/{self._slot}{suffix}"

    def detail_name(self, suffix: str) -> str:
        """Where a side file goes, relative to `out`. Name it in the record, so that it is kept track of."""
        return f"{DETAILS}/{self._slot}{suffix}"

    @property
    def _slot(self) -> str:
        return self.source.slot if self.frame is None else f"{self.source.slot}/{self.frame.number:06}"


Work = Callable[[Piece], dict[str, Any]]
"""Writes a piece's files and returns its record's own fields. It can be pickled, for a cluster."""


def do_piece(work: Work, piece: Piece) -> Record:
    """Do one piece. Its failure becomes its record; only a disk that takes no more stops the run."""
    try:
        if not (piece.out / RUN).is_file():
            raise InputError(f"{piece.out} is out of reach; every worker must see it at this same path")
        return _record(piece, "ok", None) | work(piece)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _DISK_TROUBLE:
            raise
        return failure(piece, error)


def failure(piece: Piece, error: BaseException) -> Record:
    """A failed piece's record. Its `cracks` are null: unknown, rather than none."""
    words = (
        str(error)
        if isinstance(error, InputError)
        else f"{piece.source.path}: {type(error).__name__}: {error}"
    )
    return _record(piece, "failed", " ".join(words.splitlines()))


def save_mask(piece: Piece, crack: NDArray[np.bool_]) -> dict[str, Any]:
    """Write a piece's mask as PNG, and return the fields that describe it."""
    write_mask(piece.out / piece.mask_name(), crack)
    height, width = crack.shape
    return {
        "mask": piece.mask_name(),
        "width": width,
        "height": height,
        "crack_px": int(np.count_nonzero(crack)),
    }


def _record(piece: Piece, status: str, error: str | None) -> Record:
    frame = piece.frame
    record = {"image": piece.source.name, "frame": frame and frame.number, "status": status, "error": error}
    timing: Record = {} if frame is None else {"time_s": frame.time_s}
    if frame is not None and frame.total is not None:
        timing["frames_taken"] = frame.total
    return record | {
        "mask": None,
        "cracks": None,
        **timing,
        "source": str(piece.source.path),
        "stamp": piece.stamp,
    }
