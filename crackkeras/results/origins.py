"""Where corrected labels came from, so that their report still names the model, changes and failures."""

import hashlib
import json
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from crackkeras.errors import InputError
from crackkeras.results.decisions import Decision
from crackkeras.results.folder import from_line
from crackkeras.results.records import Origin, Record, Run

# Hidden and without a suffix, so that no labelling tool takes it for a label.
EXPORT = ".crackkeras-origin"


class Exported(Struct):
    """A photo that left a run for a labelling tool.

    Attributes:
        image: Its name in the run.
        mask: The `pixels_digest` of its mask as exported.
        decisions: Those that a mask cannot hold, such as its scale and its notes.
    """

    image: str
    origin: Origin
    mask: str
    decisions: list[Decision]


class Export(Struct, kw_only=True):
    """Its `photos` are known by their exported names without suffixes, and `left_out` gives why by name."""

    format: Literal[1] = 1
    photos: dict[str, Exported]
    left_out: dict[str, str]

    def write(self, folder: Path) -> None:
        (folder / EXPORT).write_text(json.dumps(msgspec.to_builtins(self)), encoding="utf-8")


def read_export(folder: Path) -> Export | None:
    if not (path := folder / EXPORT).is_file():
        return None
    try:
        return from_line(path.read_bytes(), Export)
    except ValueError as error:
        raise InputError(f"{path} is damaged or from a later crackkeras ({error}); delete it") from error


def origin_of(run: Run, record: Record) -> Origin:
    """The first run that a record's mask goes back to."""
    count = None if record.cracks is None else len(record.cracks)
    return record.origin or Origin(model=run.model, threshold=run.settings.get("threshold"), cracks=count)


def pixels_digest(crack: NDArray[Any]) -> str:
    return hashlib.sha256(np.packbits(crack).tobytes()).hexdigest()[:16]
