"""The measuring half of a piece of work, which `predict` and `measure` share."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from crackkeras.measuring.settings import Measuring
from crackkeras.media.files import replacing
from crackkeras.results.sources import Source
from crackkeras.survey.pieces import Piece
from crackkeras.survey.position import read_position

if TYPE_CHECKING:
    from crackkeras.measuring.crack import Crack
    from crackkeras.measuring.pictures import Windowed
    from crackkeras.measuring.scale import Scale

SHAPES_FORMAT = 1


def with_scales(sources: Sequence[Source], measuring: Measuring) -> list[Source]:
    """Note each input's row of a table of scales, so that a changed row redoes its photo."""
    if measuring.scales is None:
        return list(sources)
    from crackkeras.measuring.scale_table import read_scales

    scales = read_scales(measuring.scales, [(source.name, source.path) for source in sources])
    return [replace(source, note=str(scale or "")) for source, scale in zip(sources, scales, strict=True)]


def save_measures(
    piece: Piece,
    mask: "Windowed",
    photo: "Windowed | None",
    measuring: Measuring,
    scale: "Scale | None" = None,
) -> tuple[dict[str, Any], list["Crack"]]:
    """Measure a piece, write its side files, and return its record's fields and its cracks.

    The fields are `cracks`, `scale`, `position`, and the files `shapes`, `preview` and `overlay`. Mask and
    photo may be rasters on disk, and `scale` their georeference's.
    """
    from crackkeras.measuring.overlay import draw_overlay, draw_preview
    from crackkeras.measuring.scale import Scale

    if measuring.scales is not None and piece.source.note:
        scale = Scale.uniform(float(piece.source.note), "table")
    cracks, scale = measuring.measure(mask, photo, scale)
    fields: dict[str, Any] = {
        "cracks": [crack.to_json() for crack in cracks],
        "scale": scale and scale.to_json(),
    }

    def save(field: str, suffix: str, content: bytes) -> None:
        with replacing(piece.out / piece.detail_name(suffix)) as partial:
            partial.write_bytes(content)
        fields[field] = piece.detail_name(suffix)

    # One crack at a time, since a raster's centrelines would be large as Python lists.
    shapes = ",\n".join(json.dumps(crack.shape_to_json(), separators=(",", ":")) for crack in cracks)
    save("shapes", ".json", f'{{"format": {SHAPES_FORMAT}, "cracks": [\n{shapes}\n]}}\n'.encode())
    save("overlay", ".svg", draw_overlay(mask, cracks, scale).encode())
    if photo is not None:
        save("preview", ".jpg", draw_preview(photo))
    has_exif = isinstance(photo, np.ndarray) and piece.frame is None
    return fields | {"position": read_position(piece.source.path) if has_exif else None}, cracks
