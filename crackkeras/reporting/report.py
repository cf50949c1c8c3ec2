"""report.html, made from an output folder alone, and the same view of one photo for a notebook."""

import base64
import math
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
from msgspec.structs import asdict

from crackkeras.measuring.crack import MEASURES, Crack
from crackkeras.measuring.overlay import draw_preview
from crackkeras.measuring.pictures import Windowed
from crackkeras.measuring.severity import Standard, severity_names, severity_rank, worst_class
from crackkeras.media.files import replacing
from crackkeras.reporting.overlays import overlay_svg
from crackkeras.reporting.tables import image_row, severity_classes
from crackkeras.reporting.totals import Totals
from crackkeras.results.folder import DETAILS, read_records, read_run

PHOTOS_A_PAGE = 200
CRACKS_A_PHOTO = 25
_UNKNOWN = dict.fromkeys(MEASURES)  # An earlier release measured less.


def write_report(out_dir: Path) -> None:
    """Write `report.html`. Photos past the first 200 go on further pages, so that each stays quick."""
    run = read_run(out_dir)
    totals = Totals(severity_classes(run))
    standard = Standard.from_json(stored) if (stored := run.settings.get("severity")) else None
    common = {
        "run": run,
        "standard": standard,
        "totals": totals,
        "version": version("crackkeras"),
        "title": out_dir.resolve().name,
    }
    for stale in (out_dir / DETAILS).glob("report-*.html"):
        stale.unlink()

    def write_page(number: int, **context: Any) -> None:
        page = _templates().get_template("report.html" if number == 1 else "more_photos.html")
        with replacing(out_dir / _page_name(number)) as partial, partial.open("wb") as file:
            page.stream(common, page=number, **context).dump(file, "utf-8", "backslashreplace")

    pages: dict[int, list[dict[str, Any]]] = {1: []}
    for record in read_records(out_dir):
        row = image_row(record, totals.classes)
        if record.status == "failed":
            totals.failed.append(row)
            continue
        number = len(totals.rows) // PHOTOS_A_PAGE + 1
        if number > 2 and number not in pages:
            write_page(number - 1, photos=pages.pop(number - 1), is_last=False)
        row |= {"page": number, "anchor": f"photo-{len(totals.rows) + 1}"}
        cracks, doubtful = (
            [_UNKNOWN | mark for mark in marks or ()] for marks in (record.cracks, record.doubtful)
        )
        totals.add(row, cracks, doubtful)
        listed = {
            name: sorted(totals.worst_of(marks, CRACKS_A_PHOTO), key=lambda mark: mark["number"])
            for name, marks in (("listed", cracks), ("listed_doubtful", doubtful))
        }
        pages.setdefault(number, []).append(asdict(record) | row | listed)
    for number in sorted(pages, reverse=True):
        write_page(number, photos=pages[number], is_last=number == max(pages))


def notebook_html(
    photo: Windowed, mask: Windowed, cracks: Sequence[Crack], doubtful: Sequence[Crack], unusable: str | None
) -> str:
    """One photo with its numbered cracks, and their table, needing no other file."""
    pictures = {"jpeg": draw_preview(photo), "svg+xml": overlay_svg(mask, cracks, doubtful, None).encode()}
    preview, overlay = (f"data:image/{k};base64,{base64.b64encode(v).decode()}" for k, v in pictures.items())
    listed, apart = ([mark.to_json() for mark in marks[:CRACKS_A_PHOTO]] for marks in (cracks, doubtful))
    page = _templates().get_template("notebook.html")
    return page.render(
        preview=preview, overlay=overlay, listed=listed, count=len(cracks), doubtful=apart, unusable=unusable
    )


def _page_name(number: int) -> str:
    return "report.html" if number == 1 else f"{DETAILS}/report-{number}.html"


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
    templates.filters |= {"figure": _figure, "address": lambda path: quote(path, errors="surrogateescape")}
    templates.globals |= {
        "page_name": _page_name,
        "severity_names": severity_names,
        "severity_rank": severity_rank,
        "worst_class": worst_class,
        "photos_a_page": PHOTOS_A_PAGE,
    }
    return templates
