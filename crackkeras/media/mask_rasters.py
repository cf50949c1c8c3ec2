"""A georeferenced mask, a window at a time. Its windows are read as the masks of one set are."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from crackkeras.errors import InputError
from crackkeras.media.decoding import Bitmap
from crackkeras.media.mask_classes import BLACK, is_stroke
from crackkeras.media.masks import VOID, Mask, MaskReader
from crackkeras.media.pixels import Box
from crackkeras.media.rasters import Raster
from crackkeras.media.shades import Shade


def read_windows(raster: Raster, path: Path, reader: MaskReader) -> Iterator[tuple[Box, Mask]]:
    """Windows that cover a mask. No-data is void, unless it is the ground, as GIS tools often save it."""
    if reader.crack_label is None and (value := _only_value(raster)) is not None:
        yield from _on_no_data(raster, value)
        return

    def read(box: Box, reader: MaskReader) -> Mask:
        samples, valid = raster.samples(box), raster.valid(box) | (raster.dataset.nodata == 0)
        if not valid.any():
            return Mask(np.full(valid.shape, VOID, np.uint8), "no crack")
        if not valid.all():  # Filled so, no-data is no class of its own.
            samples[~valid] = np.percentile(samples[valid], 50, axis=0, method="lower")
        try:
            mask = reader.interpret(Bitmap(samples, "JPEG" if _is_jpeg(raster) else "TIFF"))
        except InputError as error:
            raise type(error)(f"{path} {error}") from None
        mask.labels[~valid] = VOID
        return mask

    if reader.crack_label is None:
        own = MaskReader.learn((path, partial(read, box, MaskReader())) for box in raster.boxes())
        reader = replace(own, strict=True) if own.ground else own if own.crack_label else reader
    for box in raster.boxes():
        yield box, read(box, reader)


def _is_jpeg(raster: Raster) -> bool:
    return bool(raster.dataset.driver == "JPEG" or raster.dataset.profile.get("compress") == "jpeg")


def _only_value(raster: Raster) -> float | None:
    """The one value that a raster holds beside its no-data value, if it has both and no third."""
    if raster.dataset.nodata is None:
        return None
    values, has_gaps = set[float](), False
    for box in raster.boxes():
        valid = raster.valid(box)
        if (levels := raster.samples(box).max(axis=2)[valid]).size:
            values |= {float(levels.min()), float(levels.max())}
        has_gaps |= not valid.all()
        if len(values) > 1:
            return None
    return values.pop() if values and has_gaps else None


def _on_no_data(raster: Raster, value: float) -> Iterator[tuple[Box, Mask]]:
    """The value is crack. But 0 may as well be a sound deck within its outline, so its shape decides."""
    drawn = (valid for valid in map(raster.valid, raster.boxes()) if valid.any())
    is_crack = value != 0 or sum(v.sum() * (1 if v.mean() < 0.25 and is_stroke(v) else -1) for v in drawn) > 0
    for box in raster.boxes():
        valid = raster.valid(box)
        if not is_crack:
            yield box, Mask(~valid * np.uint8(VOID), "no crack")
        else:
            cracks = (Shade(None, BLACK, float(valid.mean())),) * bool(valid.any())
            yield box, Mask(valid.view(np.uint8), f"value {value:g} is crack", cracks)
