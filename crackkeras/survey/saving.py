"""A piece's files and the fields that name them, for `predict` and `measure` alike."""

import json
from pathlib import Path

import numpy as np

from crackkeras.detection.findings import ground_scale, measure_marks
from crackkeras.detection.marks import Marks
from crackkeras.measuring.crack import Crack
from crackkeras.measuring.overlay import draw_preview
from crackkeras.measuring.pictures import Windowed
from crackkeras.measuring.scale import Scale
from crackkeras.measuring.settings import Measuring
from crackkeras.media.files import replacing
from crackkeras.media.georeference import Georeference
from crackkeras.media.masks import write_mask
from crackkeras.media.opening import Opened
from crackkeras.media.rasters import Raster, mask_writer
from crackkeras.reporting.geojson import write_features
from crackkeras.reporting.overlays import overlay_svg
from crackkeras.results.edits import sparing
from crackkeras.results.records import Record
from crackkeras.survey.pieces import Piece

SHAPES_FORMAT = 1


def save_mask(piece: Piece, record: Record, mask: Windowed, photo: Opened | None) -> None:
    """Write the mask of a piece's cracks."""
    record.mask = piece.mask_name(_suffix(mask))
    with sparing(piece.out, record.mask):
        record.crack_px = _write(piece.out / record.mask, mask, photo)
    record.height, record.width = mask.shape


def save_doubtful(piece: Piece, record: Record, marks: Marks, photo: Opened | None) -> None:
    """Write a mask for each doubt."""
    for doubt, mask in marks.doubtful.items():
        record.doubtful_masks[doubt] = name = piece.detail_name(f".{doubt}{_suffix(mask)}")
        _write(piece.out / name, mask, photo)


def _suffix(mask: Windowed) -> str:
    return ".png" if isinstance(mask, np.ndarray) else ".tif"


def _write(path: Path, mask: Windowed, photo: Opened | None) -> int:
    """Write a PNG for an array, and else a GeoTIFF on the photo's grid. Returns its count of pixels."""
    if isinstance(mask, np.ndarray) or photo is None or not isinstance(photo.pixels, Raster):
        write_mask(path, whole := mask[:, :])
        return int(np.count_nonzero(whole))
    count = 0
    with mask_writer(path, photo.pixels) as write:
        for box in photo.pixels.boxes():
            crack, valid = mask[box], photo.valid(box)
            write(box, crack, np.ones_like(crack) if valid is None else valid)
            count += int(np.count_nonzero(crack))
    return count


def save_measures(
    piece: Piece,
    record: Record,
    marks: Marks,
    photo: Opened | None,
    measuring: Measuring,
    place: Georeference | None,
) -> None:
    """Measure a piece, and write its side files."""
    from_table = piece.source.mm_per_px
    own = Scale.uniform(from_table, "table") if from_table else ground_scale(place)
    found = measure_marks(marks, photo.pixels if photo else None, measuring, own)

    def save(suffix: str, content: bytes) -> str:
        with replacing(piece.out / piece.detail_name(suffix)) as partial:
            partial.write_bytes(content)
        return piece.detail_name(suffix)

    record.cracks = (
        None if record.unusable and not found.cracks else [crack.to_json() for crack in found.cracks]
    )
    record.doubtful = [mark.to_json() for mark in found.doubtful]
    record.scale = found.scale.to_json() if found.scale else None
    shapes = f'"cracks": {_shapes(found.cracks)}, "doubtful": {_shapes(found.doubtful)}'
    record.shapes = save(".json", f'{{"format": {SHAPES_FORMAT}, {shapes}}}\n'.encode())
    record.overlay = save(".svg", overlay_svg(marks.mask, found.cracks, found.doubtful, found.scale).encode())
    if photo is not None:
        record.preview, record.position = save(".jpg", draw_preview(photo.pixels)), photo.position
    if place is not None and place.is_on_earth:
        record.geojson = piece.detail_name(".geojson")
        write_features(piece.out / record.geojson, record.image, found.cracks + found.doubtful, place)


def _shapes(marks: list[Crack]) -> str:
    """One at a time, since a raster's centrelines would be large as Python lists."""
    return (
        "[\n" + ",\n".join(json.dumps(mark.shape_to_json(), separators=(",", ":")) for mark in marks) + "\n]"
    )
