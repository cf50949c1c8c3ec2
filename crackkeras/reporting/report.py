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

from crackkeras.measuring.crack import Crack
from crackkeras.measuring.overlay import draw_overlay, draw_preview
from crackkeras.measuring.pictures import Windowed
from crackkeras.measuring.severity import severity_names, severity_rank
from crackkeras.media.files import replacing
from crackkeras.reporting.tables import image_row, severity_classes
from crackkeras.reporting.totals import Totals
from crackkeras.results.folder import DETAILS, read_records, read_run

PHOTOS_A_PAGE = 200
CRACKS_A_PHOTO = 25


def write_report(out_dir: Path) -> None:
    """Write `report.html`. Photos past the first 200 go on further pages, so that each stays quick."""
    run = read_run(out_dir)
    totals = Totals(severity_classes(run))
    common = {"run": run, "totals": totals, "version": version("crackkeras"), "title": out_dir.resolve().name}
    for stale in (out_dir / DETAILS).glob("report-*.html"):
        stale.unlink()

    def write_page(number: int, **context: Any) -> None:
        page = _templates().get_template("report.html" if number == 1 else "more_photos.html")
        with replacing(out_dir / _page_name(number)) as partial, partial.open("wb") as file:
            page.stream(common, page=number, **context).dump(file, "utf-8", "backslashreplace")

    pages: dict[int, list[dict[str, Any]]] = {1: []}
    for record in read_records(out_dir):
        row = image_row(record, totals.classes)
        if record.cracks is None:
            totals.failed.append(row)
            continue
        number = len(totals.rows) // PHOTOS_A_PAGE + 1
        if number > 2 and number not in pages:
            write_page(number - 1, photos=pages.pop(number - 1), is_last=False)
        row |= {"page": number, "anchor": f"photo-{len(totals.rows) + 1}"}
        totals.add(row, record.cracks)
        listed = sorted(totals.worst_of(record.cracks, CRACKS_A_PHOTO), key=lambda crack: crack["number"])
        pages.setdefault(number, []).append(asdict(record) | row | {"listed": listed})
    for number in sorted(pages, reverse=True):
        write_page(number, photos=pages[number], is_last=number == max(pages))


def notebook_html(photo: Windowed, mask: Windowed, cracks: Sequence[Crack]) -> str:
    """One photo with its numbered cracks, and their table, needing no other file."""
    pictures = {"jpeg": draw_preview(photo), "svg+xml": draw_overlay(mask, cracks, None).encode()}
    preview, overlay = (f"data:image/{k};base64,{base64.b64encode(v).decode()}" for k, v in pictures.items())
    listed = [crack.to_json() for crack in cracks[:CRACKS_A_PHOTO]]
    page = _templates().get_template("notebook.html")
    return page.render(preview=preview, overlay=overlay, listed=listed, count=len(cracks))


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
        "photos_a_page": PHOTOS_A_PAGE,
    }
    return templates
