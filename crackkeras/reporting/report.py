"""report.html, the same report as one file to send, and the view of one photo for a notebook."""

import math
from collections.abc import Sequence
from datetime import date
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
import numpy as np
from natsort import natsorted, ns

from crackkeras.measuring.crack import MEASURES, Crack
from crackkeras.measuring.overlay import draw_preview
from crackkeras.measuring.pictures import Windowed
from crackkeras.measuring.severity import Standard, severity_names, severity_rank, worst_class
from crackkeras.media.files import replacing
from crackkeras.media.outputs import DETAILS
from crackkeras.reporting.account import Account
from crackkeras.reporting.heading import read_heading
from crackkeras.reporting.overlays import overlay_svg, reviewed_svg, scale_bar
from crackkeras.reporting.sending import as_data, close_ups, day_taken, embedded
from crackkeras.reporting.tables import image_row, in_natural_order, severity_classes
from crackkeras.reporting.totals import Totals
from crackkeras.results.contents import Contents
from crackkeras.results.records import Measures, Record
from crackkeras.results.reviewed import Reviewed

PHOTOS_AT_ONCE = 200
CRACKS_A_PHOTO = 25
_UNKNOWN = dict.fromkeys(MEASURES)  # An earlier release measured less.


def write_report(contents: Contents, *, send: Path | None = None) -> None:
    """Write `report.html`, or at `send` a report that lists every crack and holds its own pictures."""
    out, run, keys = contents.out, contents.run, in_natural_order(contents.places)
    totals, account, rows = Totals(severity_classes(run)), Account(contents), {}
    for photo in map(contents.reviewed, keys):
        record = photo.record
        row = image_row(record, totals.classes) | {"key": record.key, "place": len(totals.rows) + 1}
        rows[record.key] = row | {"taken": send and day_taken(out, record)}
        totals.add(rows[record.key], *_marks(record))
        account.add(photo, row)
    for name, why in run.left_out.items():
        if (name, None) not in rows:
            totals.add(image_row(Record(image=name, frame=None, status="failed", error=why), ()), [], [])

    def address(name: str | None) -> str | None:
        return name and (embedded(out / name, len(keys)) if send else quote(name, errors="surrogateescape"))

    def described(photo: Reviewed) -> dict[str, Any]:
        record = photo.record
        listed, listed_doubtful = (
            sorted(marks if send else totals.worst_of(marks, CRACKS_A_PHOTO), key=lambda mark: mark["number"])
            for marks in _marks(record)
        )
        is_redrawn = photo.decisions and (photo.changes() or photo.is_remeasured)
        centre = np.mean((record.scale or {}).get("marker") or [[0, 0]], axis=0)
        return rows[record.key] | {
            "crack_px": record.crack_px,
            "listed": listed,
            "listed_doubtful": listed_doubtful,
            "notes": photo.notes,
            "changes": account.changes_of(photo),
            "bar": scale_bar(photo, record.width or 1, centre),
            "preview": address(record.preview),
            "overlay": as_data("svg+xml", reviewed_svg(photo).encode())
            if is_redrawn
            else address(record.overlay),
        }

    stored = run.settings.get("severity")
    context = {
        "run": run,
        "standard": stored and Standard.from_json(stored),
        "totals": totals,
        "folders": natsorted(
            totals.by_folder.items(), key=lambda pair: pair[0].split("/"), alg=ns.IGNORECASE
        ),
        "account": account,
        "heading": read_heading(out),
        "is_sent": bool(send),
        "close_ups": close_ups(contents, totals.worst) if send else [],
        "photos": (described(contents.reviewed(row["key"])) for row in totals.rows),
        "at_once": len(keys) if send else PHOTOS_AT_ONCE,
        "photos_at_once": PHOTOS_AT_ONCE,
        "today": date.today(),
        "version": version("crackkeras"),
        "title": out.resolve().name,
    }
    for stale in (out / DETAILS).glob("report-*.html"):  # The further pages of version 0.1.0.
        stale.unlink()
    with replacing(send or out / "report.html") as partial, partial.open("wb") as file:
        _templates().get_template("report.html").stream(context).dump(file, "utf-8", "backslashreplace")


def _marks(record: Record) -> tuple[list[Measures], list[Measures]]:
    return [_UNKNOWN | one for one in record.cracks or ()], [_UNKNOWN | one for one in record.doubtful or ()]


def notebook_html(
    photo: Windowed, mask: Windowed, cracks: Sequence[Crack], doubtful: Sequence[Crack], unusable: str | None
) -> str:
    """One photo with its numbered cracks, and their table, needing no other file."""
    pictures = {"jpeg": draw_preview(photo), "svg+xml": overlay_svg(mask, cracks, doubtful, None).encode()}
    preview, overlay = (as_data(*picture) for picture in pictures.items())
    listed, apart = ([mark.to_json() for mark in marks[:CRACKS_A_PHOTO]] for marks in (cracks, doubtful))
    page = _templates().get_template("notebook.html")
    return page.render(
        preview=preview, overlay=overlay, listed=listed, count=len(cracks), doubtful=apart, unusable=unusable
    )


def _figure(value: float, *, up: bool = False) -> str:
    """Two or three figures. A bound is rounded `up`, so that it still holds."""
    digits = 0 if value >= 100 else 1 if value >= 3 else 2 if value >= 0.1 else 3
    return (
        f"{math.ceil(round(value * 10**digits, 6)) / 10**digits if up else value:,.{digits}f}"
        if value
        else "0"
    )


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("crackkeras.reporting"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"figure": _figure}
    templates.globals |= {
        "severity_names": severity_names,
        "severity_rank": severity_rank,
        "worst_class": worst_class,
    }
    return templates
