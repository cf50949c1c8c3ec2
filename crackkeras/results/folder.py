"""What a run's folder holds, and how to read it. Tables and the report need nothing else."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import msgspec

from crackkeras.errors import InputError
from crackkeras.media.outputs import DETAILS, MASKS, RESULTS, RUN
from crackkeras.results.paths import without_folders
from crackkeras.results.records import FORMAT, Key, Record, Run

DECISIONS = "decisions.jsonl"
REVIEWED = f"{DETAILS}/reviewed"
UNFINISHED = ".unfinished"
GEOJSON = "cracks.geojson"
DOUBTFUL_GEOJSON = "doubtful.geojson"
PHOTOS_GEOJSON = "photos.geojson"
DXF = "cracks.dxf"
MAP_DXF = "cracks-map.dxf"
SUMMARIES = (
    *("images.csv", "cracks.csv", "doubtful.csv", "report.html"),
    *(GEOJSON, DOUBTFUL_GEOJSON, PHOTOS_GEOJSON, DXF, MAP_DXF),
)


def is_written(path: Path, out: Path) -> bool:
    """Whether a run into `out` may write at a path."""
    return path.is_relative_to(out) and any(
        path.is_relative_to(out / name) for name in (MASKS, DETAILS, UNFINISHED, *SUMMARIES)
    )


def read_run(out: Path) -> Run:
    try:
        stored = json.loads((out / RUN).read_bytes())
        if stored["format"] == FORMAT:
            return msgspec.convert(stored, Run)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{out / RUN} is not from crackkeras, or is damaged ({error})") from error
    raise InputError(f"{out / RUN} has format {stored['format']!r}, not {FORMAT}; upgrade crackkeras")


def read_records(out: Path) -> Iterator[Record]:
    """The last record of each image and frame, in order of name, one at a time."""
    if (out / RESULTS).is_file():
        with (out / RESULTS).open("rb") as file:
            for offset in _index(file).values():
                file.seek(offset)
                yield _parse(file.readline())


def index_records(out: Path) -> dict[Key, int]:
    """Where each of `read_records` starts, for `read_record`."""
    with (out / RESULTS).open("rb") as file:
        return _index(file)


def read_record(out: Path, offset: int) -> Record:
    with (out / RESULTS).open("rb") as file:
        file.seek(offset)
        return _parse(file.readline())


def from_line[T](line: bytes, kind: type[T]) -> T:
    """One line of JSON. Raises `msgspec.ValidationError` for a wrong field, and else `ValueError`."""
    try:
        return msgspec.json.decode(line, type=kind)
    except ValueError:  # msgspec's own parser refuses the escapes in a file name that is not UTF-8.
        return msgspec.convert(json.loads(line), kind)


def _index(file: BinaryIO) -> dict[Key, int]:
    offsets = {}
    for number, line in enumerate(file, 1):
        try:
            offsets[_parse(line).key] = file.tell() - len(line)
        except msgspec.ValidationError as error:
            raise InputError(f"{file.name}, line {number}: {error}; mend or delete it") from error
        except ValueError:  # A line torn by a kill or a full disk is work still to do.
            continue
    return {
        key: offsets[key] for key in sorted(offsets, key=lambda key: (key[0], key[1] is None, key[1] or 0))
    }


def _parse(line: bytes) -> Record:
    record = from_line(line, Record)
    for name in record.files:  # They may be deleted, so none may lie elsewhere.
        if not name.startswith((f"{MASKS}/", f"{DETAILS}/")) or (".." in name and ".." in Path(name).parts):
            raise msgspec.ValidationError(f"{name} is not in {MASKS} or {DETAILS}")
    if record.error and (source := Path(record.source)).is_absolute():  # As version 0.1.0 wrote it.
        record.error = without_folders(record.error, record.image, source)
    return record
