"""The centrelines of the cracks that count, as DXF for CAD."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from ezdxf.addons.r12writer import R12FastStreamWriter, r12writer

from crackkeras.measuring.pictures import Floats
from crackkeras.media.files import replacing
from crackkeras.media.georeference import Georeference
from crackkeras.results.contents import Contents
from crackkeras.results.folder import DXF, MAP_DXF
from crackkeras.results.originals import place_of, scale_of
from crackkeras.results.reviewed import Reviewed

_PHOTOS_A_ROW = 10


def write_dxf(contents: Contents) -> None:
    """Write rasters where they lie on the first one's map, and photos side by side in millimetres."""
    crs, corner, tallest, count = None, np.zeros(2), 0.0, 0
    with ExitStack() as files:
        drawing = cache(lambda name: files.enter_context(_drawing(contents.out / name)))
        for photo in contents:
            record = photo.record
            if not record.cracks or record.copy_of or record.frame is not None:
                continue
            if place := place_of(contents.out, photo.found):
                crs = crs or _flat_crs(place)
                if place.crs == crs or (place.is_on_earth and crs.is_projected):
                    _draw(drawing(MAP_DXF), photo, _onto_map(place, crs), crs.to_string()[:60], None)
                    continue
            scale = scale_of(contents.out, contents.run, record)
            if any(crack["length_mm"] is None for crack in record.cracks):
                scale = None

            def flat(points: Floats, scale: Any = scale) -> Floats:
                is_upright = scale and scale.source == "georeference"
                return np.asarray((scale.to_mm(points) if scale else points) * (1, 1 if is_upright else -1))

            width, height = _draw(drawing(DXF), photo, flat, "mm" if scale else "pixels: no scale", corner)
            count, tallest = count + 1, max(tallest, height)
            corner = corner + np.array([1.1 * width, 0])
            if count % _PHOTOS_A_ROW == 0:
                corner, tallest = np.array([0, corner[1] - 1.3 * tallest]), 0


def _draw(
    dxf: R12FastStreamWriter,
    photo: Reviewed,
    move: Callable[[Floats], Floats],
    unit: str,
    corner: Floats | None,
) -> Floats:
    """Draw a picture's frame, name and numbered cracks, with its top left at `corner`. Returns its size."""
    record = photo.record
    cracks = [(mark, [move(line) for line in mark.lines]) for mark in photo.marks if mark.counts]
    frame = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * np.array([record.width, record.height], float) - 0.5
    # Seen aslant, a photo's corners may lie beyond the horizon.
    is_aslant = (record.scale or {}).get("source") == "marker" and unit == "mm"
    extent = np.concatenate([line for _, lines in cracks for line in lines]) if is_aslant else move(frame)
    top_left, size = np.array([extent[:, 0].min(), extent[:, 1].max()]), np.ptp(extent, axis=0)
    shift, letter = np.zeros(2) if corner is None else corner - top_left, float(size.max()) / 80
    if not is_aslant:
        dxf.add_polyline_2d((extent + shift).tolist(), closed=True, layer="FRAMES", color=8)
    name = re.sub(r"[\x00-\x1f^]", " ", f"{record.image} ({unit})").replace("%", "%%%")[-250:]
    dxf.add_text(name, (top_left + shift + (0, letter)).tolist(), height=2 * letter, layer="FRAMES")
    for mark, lines in cracks:
        words = "pixels" if unit.startswith("pixels") else mark.measures.get("severity")
        layer = re.sub(r"[^A-Z0-9]+", "_", f"cracks {words or ''}".strip().upper())[:31]
        for line in lines:
            dxf.add_polyline_2d((line + shift).tolist(), layer=layer, color=1)
        middle = lines[0][len(lines[0]) // 2] + shift
        dxf.add_text(str(mark.number), middle.tolist(), height=letter, layer="NUMBERS")
    return np.asarray(size)


def _flat_crs(place: Georeference) -> Any:
    """A raster's own coordinate system, or for one in degrees its UTM zone."""
    if not place.crs.is_geographic:
        return place.crs
    longitude, latitude = place.to_lon_lat(np.array([place.centre]))[0]
    return place.crs.from_epsg((32601 if latitude >= 0 else 32701) + math.floor((longitude + 180) / 6) % 60)


def _onto_map(place: Georeference, crs: Any) -> Callable[[Floats], Floats]:
    from rasterio.warp import transform

    def move(points: Floats) -> Floats:
        x, y = place.grid[:, :2] @ (points + 0.5).T + place.grid[:, 2:]
        return np.array((x, y) if place.crs == crs else transform(place.crs, crs, x, y)).T

    return move


@contextmanager
def _drawing(path: Path) -> Iterator[R12FastStreamWriter]:
    """R12, which every CAD program reads, and which is written without being held whole."""
    with (
        replacing(path) as partial,
        partial.open("w", encoding="cp1252", errors="dxfreplace") as file,
        r12writer(file) as dxf,
    ):
        yield dxf
