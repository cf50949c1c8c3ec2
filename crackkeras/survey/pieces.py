"""A piece of work, and the one function that takes it to its record on any thread or worker."""

import errno
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from crackkeras.errors import InputError
from crackkeras.media.outputs import DETAILS, MASKS, is_run
from crackkeras.media.video import Frame
from crackkeras.results.paths import stored, without_folders
from crackkeras.results.records import Record
from crackkeras.results.sources import Source, file_digest

_DISK_TROUBLE = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS}


@dataclass(frozen=True)
class Piece:
    """A photo, a mask, a raster or one frame of a video, and the folder that its files go to.

    A frame comes with its video's `digests`, so that the video is read for them only once.
    """

    out: Path
    source: Source
    stamp: str
    frame: Frame | None = None
    digests: tuple[str, str | None] | None = None

    def mask_name(self, suffix: str = ".png") -> str:
        """Where its mask goes, relative to `out`."""
        return f"{MASKS}/{self._slot}{suffix}"

    def detail_name(self, suffix: str) -> str:
        """Where a side file goes, relative to `out`. Name it in the record, so that it is kept track of."""
        return f"{DETAILS}/{self._slot}{suffix}"

    @property
    def _slot(self) -> str:
        return self.source.slot if self.frame is None else f"{self.source.slot}/{self.frame.number:06}"

    def record(self) -> Record:
        """Its record before any work is done."""
        source, frame = self.source, self.frame
        record = Record(
            image=source.name, frame=None, status="ok", source=stored(self.out, source.path), stamp=self.stamp
        )
        if frame is not None:
            record.frame, record.time_s, record.frames_taken = frame.number, frame.time_s, frame.total
        return record


Work = Callable[[Piece, Record], None]
"""Writes a piece's files and fills in its record. It can be pickled, for a cluster."""


def do_piece(work: Work, piece: Piece) -> Record:
    """Do one piece. Its failure becomes its record; only a disk that takes no more stops the run."""
    try:
        if not is_run(piece.out):
            raise InputError(f"{piece.out} is out of reach; every worker must see it at this same path")
        record = piece.record()
        record.digest, record.photo_digest = piece.digests or piece.source.digests()
        work(piece, record)
        record.mask_digest = record.mask and file_digest(piece.out / record.mask)
        return record
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _DISK_TROUBLE:
            raise
        return failure(piece, error)


def failure(piece: Piece, error: BaseException) -> Record:
    """A failed piece's record."""
    cause = "" if isinstance(error, InputError) else f"{piece.source.path}: {type(error).__name__}: "
    source, words = piece.source, " ".join(f"{cause}{error}".splitlines())
    words = without_folders(words, source.name, source.path, *source.companions, piece.out)
    return replace(piece.record(), status="failed", error=words)
