"""images.csv and cracks.csv, made from an output folder alone."""

import csv
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from natsort import natsorted, ns

from crackkeras.measuring.crack import MEASURES
from crackkeras.measuring.severity import UNDETERMINED, severity_names, severity_rank
from crackkeras.media.files import replacing
from crackkeras.results.contents import Contents
from crackkeras.results.records import Key, Record, Run
from crackkeras.results.reviewed import Reviewed

Row = dict[str, Any]

_IMAGE_COLUMNS = (
    *("image", "frame", "time_s", "status", "error", "width_px", "height_px", "crack_share", "cracks"),
    *("cracks_without_width", "length_px", "length_mm", "max_width_px", "max_width_mm", "severity"),
    *("mm_per_px", "scale_source", "latitude", "longitude", "mask", "doubtful", "unusable", "copy_of"),
    *("max_width_high_px", "max_width_high_mm", "pattern_area_px", "pattern_area_mm2"),
    *("looked_over", "rejected", "note"),
)
_CRACK_COLUMNS = (
    "image",
    "frame",
    *(name for name in MEASURES if name != "length_mm_by_severity"),
    *("copy_of", "review", "gauge_width_mm", "note"),
)
_NEEDS_A_SCALE = {
    "marker_mm": "no marker was found",
    "scales": "the table has no row",
    "severity": "severity needs --mm-per-px, --scales or --marker-mm",
}


def write_tables(contents: Contents) -> None:
    """Write a row for each photo, raster or frame, failed ones included, and a row for each crack.

    Marks in doubt get a table of their own, if there are any.
    """
    out_dir, run, unscaled = contents.out, contents.run, []
    classes = severity_classes(run)
    by_class = {f"length_mm {name}": name for name in (*severity_names(classes), UNDETERMINED) if classes}
    columns = (*_CRACK_COLUMNS, *by_class)
    with (
        open_table(out_dir / "images.csv", (*_IMAGE_COLUMNS, *by_class)) as add_image,
        open_table(out_dir / "cracks.csv", columns) as add_crack,
        ExitStack() as optional,
    ):
        open_doubtful = cache(lambda: optional.enter_context(open_table(out_dir / "doubtful.csv", columns)))
        for photo in contents:
            record = photo.record
            row, cracks = image_row(record, classes) | review_row(photo), record.cracks or ()
            if row["length_mm"] is not None:
                for column, name in by_class.items():
                    row[column] = round(sum(lengths_by_severity(c).get(name, 0) for c in cracks), 3)
            if record.status == "ok" and row["scale_source"] is None:
                unscaled.append(record.image)
            add_image(row)
            whose = {"image": record.image, "frame": record.frame, "copy_of": record.copy_of}
            for crack in cracks:
                add_crack(whose | _crack_row(crack))
            for mark in record.doubtful or ():
                open_doubtful()(whose | _crack_row(mark))
    cause = next((words for setting, words in _NEEDS_A_SCALE.items() if run.settings.get(setting)), None)
    if unscaled and cause:
        more = f" and {len(unscaled) - 1} more" if unscaled[1:] else ""
        logging.getLogger(__name__).warning("No millimetres for %s%s: %s.", unscaled[0], more, cause)


def severity_classes(run: Run) -> list[str]:
    """The classes of a run's standard, finest first. There are none without a standard."""
    return list((run.settings.get("severity") or {}).get("classes", ()))


def in_natural_order(keys: Iterable[Key]) -> list[Key]:
    """As people count: 1, 2, 10."""
    return natsorted(keys, key=lambda key: (key[0], key[1] or 0), alg=ns.IGNORECASE)


def review_row(photo: Reviewed) -> Row:
    """What a review adds to a picture's row."""
    if not photo.decisions:
        return {}
    rejected = sum(mark.verdict == "rejected" for mark in photo.marks)
    return {"looked_over": photo.is_checked, "rejected": rejected, "note": "; ".join(photo.notes) or None}


def lengths_by_severity(crack: Row) -> dict[str, float]:
    """A crack's millimetres in each class. One measured by release 0.1 has them all in its own."""
    return dict(crack.get("length_mm_by_severity") or {crack["severity"]: crack["length_mm"] or 0})


def _crack_row(crack: Row) -> Row:
    return crack | {f"length_mm {name}": mm for name, mm in lengths_by_severity(crack).items() if mm}


def image_row(record: Record, classes: Sequence[str]) -> Row:
    """Sum up a record. Where its cracks are unknown it has no count, rather than a count of none."""
    row = dict.fromkeys(_IMAGE_COLUMNS) | {
        name: getattr(record, name)
        for name in ("image", "frame", "time_s", "status", "error", "mask", "unusable", "copy_of")
    }
    if not (record.width and record.height):
        return row
    scale = record.scale or {}
    row |= {
        "width_px": record.width,
        "height_px": record.height,
        "doubtful": len(record.doubtful or ()),
        "mm_per_px": scale.get("mm_per_px"),
        "scale_source": scale.get("source"),
        **(record.position or {}),
    }
    if (cracks := record.cracks) is None:
        return row

    def known(measure: str) -> list[Any]:
        return [crack[measure] for crack in cracks if crack.get(measure) is not None]

    all_in_mm = scale and len(known("length_mm")) == len(cracks)
    return row | {
        "crack_share": round((record.crack_px or 0) / (record.width * record.height), 6),
        "cracks": len(cracks),
        "cracks_without_width": len(cracks) - len(known("mean_width_px")),
        "length_px": round(sum(known("length_px")), 2),
        "length_mm": round(sum(known("length_mm")), 3) if all_in_mm else None,
        "max_width_px": max(known("max_width_px"), default=None),
        "max_width_mm": max(known("max_width_mm"), default=None),
        "max_width_high_px": max(known("max_width_high_px"), default=None),
        "max_width_high_mm": max(known("max_width_high_mm"), default=None),
        "pattern_area_px": sum(known("pattern_area_px")) or None,
        "pattern_area_mm2": round(sum(known("pattern_area_mm2")), 1) or None,
        "severity": max(known("severity"), key=lambda name: severity_rank(name, classes), default=None),
    }


@contextmanager
def open_table(path: Path, columns: Sequence[str]) -> Iterator[Callable[[Row], object]]:
    # Excel needs the byte-order mark to read UTF-8.
    with (
        replacing(path) as partial,
        partial.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(columns)
        yield lambda row: writer.writerow(as_cell(row.get(column)) for column in columns)


def as_cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running a file's name as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
