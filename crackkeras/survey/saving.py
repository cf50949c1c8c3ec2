"""A piece's files and the fields that name them, for `predict` and `measure` alike."""

import json

import numpy as np
from numpy.typing import NDArray

from crackkeras.detection.findings import ground_scale, measure_marks
from crackkeras.measuring.overlay import draw_overlay, draw_preview
from crackkeras.measuring.pictures import Windowed
from crackkeras.measuring.scale import Scale
from crackkeras.measuring.settings import Measuring
from crackkeras.media.files import replacing
from crackkeras.media.georeference import Georeference
from crackkeras.media.masks import write_mask
from crackkeras.media.opening import Opened
from crackkeras.reporting.geojson import write_features
from crackkeras.results.records import Record
from crackkeras.survey.pieces import Piece

SHAPES_FORMAT = 1


def save_mask(piece: Piece, record: Record, crack: NDArray[np.bool_]) -> None:
    """Write a piece's mask as PNG."""
    record.mask, record.crack_px = piece.mask_name(), int(np.count_nonzero(crack))
    record.height, record.width = crack.shape
    write_mask(piece.out / record.mask, crack)


def save_measures(
    piece: Piece,
    record: Record,
    mask: Windowed,
    photo: Opened | None,
    measuring: Measuring,
    place: Georeference | None,
) -> None:
    """Measure a piece, and write its side files."""
    from_table = piece.source.mm_per_px
    own = Scale.uniform(from_table, "table") if from_table else ground_scale(place)
    found = measure_marks(mask, photo.pixels if photo else None, measuring, own)

    def save(suffix: str, content: bytes) -> str:
        with replacing(piece.out / piece.detail_name(suffix)) as partial:
            partial.write_bytes(content)
        return piece.detail_name(suffix)

    record.cracks = [crack.to_json() for crack in found.cracks]
    record.scale = found.scale.to_json() if found.scale else None
    # One crack at a time, since a raster's centrelines would be large as Python lists.
    shapes = ",\n".join(json.dumps(crack.shape_to_json(), separators=(",", ":")) for crack in found.cracks)
    record.shapes = save(".json", f'{{"format": {SHAPES_FORMAT}, "cracks": [\n{shapes}\n]}}\n'.encode())
    record.overlay = save(".svg", draw_overlay(mask, found.cracks, found.scale).encode())
    if photo is not None:
        record.preview, record.position = save(".jpg", draw_preview(photo.pixels)), photo.position
    if place is not None and place.is_on_earth:
        record.geojson = piece.detail_name(".geojson")
        write_features(piece.out / record.geojson, record.image, found.cracks, place)
