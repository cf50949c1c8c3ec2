"""What only the report for a client holds: its pictures as data, close-ups of the worst cracks, and dates."""

import base64
import io
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from crackkeras.bars import say
from crackkeras.errors import InputError
from crackkeras.measuring.overlay import PREVIEW_PX
from crackkeras.measuring.pictures import Windowed
from crackkeras.reporting.overlays import scale_bar
from crackkeras.results.contents import Contents
from crackkeras.results.marks import Mark
from crackkeras.results.originals import open_photo
from crackkeras.results.paths import located
from crackkeras.results.records import Record
from crackkeras.results.reviewed import Reviewed

CLOSE_UP_PX = np.array([1000, 600])
_FULL_SIZE_PHOTOS = 50  # With more, the small copies shrink so that the file can still be sent.
_LEAST_PX = 400


def as_data(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def embedded(path: Path, count: int) -> str | None:
    """An overlay or a preview as data, for a report of `count` photos."""
    if not path.is_file():
        return None
    if path.suffix == ".svg":
        return as_data("svg+xml", path.read_bytes())
    side = max(round(PREVIEW_PX * min(_FULL_SIZE_PHOTOS / count, 1) ** 0.5), _LEAST_PX)
    with Image.open(path, formats=["JPEG"]) as preview:
        preview.thumbnail((side, side))
        return _jpeg(preview, 75)


def close_ups(contents: Contents, worst: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """The cracks, each with its `close_up` where its photo is at hand. A photo is opened once."""
    found = {}
    for key in dict.fromkeys(crack["photo"]["key"] for crack in worst):
        photo = contents.reviewed(key)
        numbers = {crack["number"] for crack in worst if crack["photo"]["key"] == key}
        try:
            with open_photo(contents.out, photo.found) as opened:
                for mark in photo.marks:
                    if opened and mark.number in numbers:
                        found[key, mark.number] = _close_up(photo, mark, opened.pixels)
        except InputError as error:
            say(f"No close-up: {error}")
    return [crack | {"close_up": found.get((crack["photo"]["key"], crack["number"]))} for crack in worst]


def day_taken(out: Path, record: Record) -> date | None:
    """The day in a photo's EXIF."""
    # EXIF is absent or damaged in many ways, and none of them spoils the report.
    with suppress(Exception), Image.open(located(out, record.photo_file or "")) as image:
        tags = Image.Image.getexif(image)
        taken = tags.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
        return datetime.strptime((taken or tags[ExifTags.Base.DateTime])[:10], "%Y:%m:%d").date()
    return None


def _close_up(photo: Reviewed, mark: Mark, pixels: Windowed) -> dict[str, Any]:
    """As much of a crack as fits, pixel for pixel, with its widest place well inside."""
    (widest, across), whole = mark.widest, np.array(pixels.shape[1::-1])
    size = np.minimum(CLOSE_UP_PX, whole)
    middle = (mark.points.min(axis=0) + mark.points.max(axis=0)) / 2
    corner = (middle.clip(widest - size / 4, widest + size / 4) - size / 2).clip(0, whole - size).astype(int)
    (left, top), (width, height) = corner.tolist(), size.tolist()
    half = (mark.measures["max_width_px"] or mark.measures.get("max_width_high_px") or mark.width_px) / 2
    jaws = [widest - corner + side * np.array([[half + 1], [half + 26]]) * across for side in (-1, 1)]
    return {
        "picture": _jpeg(Image.fromarray(pixels[top : top + height, left : left + width]), 90),
        "width": width,
        "height": height,
        "jaws": "".join(f"M{a:.1f} {b:.1f}L{c:.1f} {d:.1f}" for (a, b), (c, d) in jaws),
        "bar": scale_bar(photo, width, widest if mark.measures["length_mm"] else None),
    }


def _jpeg(image: Image.Image, quality: int) -> str:
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return as_data("jpeg", file.getvalue())
