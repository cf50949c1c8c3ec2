"""What an output folder holds, and how to read it. Tables and the report need nothing else."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

FORMAT = 1
RESULTS = "results.jsonl"
RUN = "run.json"
MASKS = "masks"
DETAILS = "details"
"""Side files, such as centrelines and previews. A record names each of its own by a top-level field."""
GEOJSON = "cracks.geojson"
SUMMARIES = ("images.csv", "cracks.csv", "report.html", GEOJSON)

Record = dict[str, Any]
"""One line of `results.jsonl`. docs/predicting.md lists the fields."""


def read_run(out: Path) -> dict[str, Any]:
    """`run.json`: `format`, `model` (null for `measure`) and `settings`."""
    return dict(json.loads((out / RUN).read_bytes()))


def read_records(out: Path) -> Iterator[Record]:
    """The last record of each image and frame, in order of name, one at a time."""
    offsets = {
        (record["image"], record["frame"] is None, record["frame"] or 0): at for at, record in _lines(out)
    }
    if not offsets:
        return
    with (out / RESULTS).open("rb") as file:
        for key in sorted(offsets):
            file.seek(offsets[key])
            yield json.loads(file.readline())


def files_of(record: Record) -> list[str]:
    """The mask and side files that a record stands for, relative to the output folder."""
    values = (value for key, value in record.items() if key not in ("image", "error", "source"))
    paths = (value for value in values if isinstance(value, str))
    return [
        path
        for path in paths
        if path.startswith((f"{MASKS}/", f"{DETAILS}/")) and ".." not in Path(path).parts
    ]


def is_run(folder: Path) -> bool:
    """Whether a folder is the output of `predict` or `measure`."""
    return (folder / RUN).is_file() and (folder / RESULTS).is_file()


def is_output(folder: Path) -> bool:
    """Whether a folder holds the masks or side files of some run, and so no photos."""
    return folder.name in (MASKS, DETAILS) and is_run(folder.parent)


def _lines(out: Path) -> Iterator[tuple[int, Record]]:
    """Each whole record and its offset. A line torn by a kill or a full disk is work still to do."""
    if not (out / RESULTS).is_file():
        return
    offset = 0
    with (out / RESULTS).open("rb") as file:
        for line in file:
            try:
                record = json.loads(line)
            except ValueError:
                record = None
            if isinstance(record, dict) and {"image", "frame", "status"} <= record.keys():
                yield offset, record
            offset += len(line)
