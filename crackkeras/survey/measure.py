"""Masks or labels, from any tool or corrected by a person, into an output folder like `predict`'s."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from crackkeras.data.labels.folders import read_pair
from crackkeras.data.labels.pairing import Pair
from crackkeras.detection.detector import ground_scale
from crackkeras.errors import InputError
from crackkeras.measuring.pictures import Windowed
from crackkeras.measuring.settings import Measuring
from crackkeras.media.georeference import Georeference
from crackkeras.media.masks import Mask, read_mask
from crackkeras.media.photos import read_photo
from crackkeras.media.rasters import Raster, is_georeferenced, mask_writer, open_mask_raster, open_raster
from crackkeras.reporting.geojson import save_features
from crackkeras.reporting.summaries import write_summaries
from crackkeras.results.folder import MASKS
from crackkeras.results.sources import Source
from crackkeras.survey.measure_inputs import Labelled, find_labelled
from crackkeras.survey.measures import save_measures, with_scales
from crackkeras.survey.pieces import Piece, save_mask
from crackkeras.survey.progress import Progress
from crackkeras.survey.runner import Summary, run_survey


def measure(
    inputs: Iterable[str | Path],
    out: str | Path,
    *,
    photos: str | Path | None = None,
    measuring: Measuring | None = None,
    crack_label: str | None = None,
    progress: Progress | None = None,
) -> Summary:
    """Do what `crackkeras measure` does. docs/measuring.md describes the inputs and the options."""
    given, measuring, progress = (
        [Path(path) for path in inputs],
        measuring or Measuring(),
        progress or Progress(),
    )
    found = find_labelled(given, None if photos is None else Path(photos), crack_label)
    if any(item.path.is_relative_to(Path(out).resolve() / MASKS) for item in found):
        raise InputError(f"{out} holds the masks to be measured; choose another --out")
    if frames := sum(item.is_frame for item in found):
        progress.note(f"Left out {frames} masks of video frames: only `predict` can measure those.")
    if not (found := [item for item in found if not item.is_frame]):
        raise InputError(f"{', '.join(map(str, given))} holds no masks or labels; check the path")
    if measuring.marker_mm is not None and not any(item.photo or item.problem for item in found):
        raise InputError("a marker is found in the photos, and there are none; give --photos")
    # A table of scales names photos, whose masks may be called otherwise.
    scaled = with_scales([Source(item.photo or item.path, item.name) for item in found], measuring)
    return run_survey(
        [replace(item.as_source(), note=scale.note) for item, scale in zip(found, scaled, strict=True)],
        Path(out),
        _Measurer({item.path: item for item in found}, measuring, crack_label),
        model=None,
        settings={"crack_label": crack_label, **measuring.to_json()},
        summarise=write_summaries,
        progress=progress,
    )


@dataclass(frozen=True)
class _Measurer:
    """The `Work` of `measure`."""

    items: dict[Path, Labelled]
    measuring: Measuring
    crack_label: str | None

    def __call__(self, piece: Piece) -> dict[str, Any]:
        item = self.items[piece.source.path]
        if item.problem is not None:
            raise InputError(item.problem)
        if item.photo is not None and not item.photo.exists():
            raise InputError(f"{item.photo} is no longer there; give its new folder with --photos")
        label = item.path if item.pair is None else item.pair.label
        with ExitStack() as files:
            photo: Windowed | None = None
            mask: Windowed
            place = None
            if item.photo is not None and is_georeferenced(item.photo):
                photo = raster = files.enter_context(open_raster(item.photo))
                place = Georeference.of(raster)
            elif item.photo is not None:
                photo = read_photo(item.photo)
            if is_georeferenced(label):
                raster = files.enter_context(open_raster(label))
                if photo is not None and photo.shape[:2] != raster.shape[:2]:
                    raise InputError(f"{label} and {item.photo} differ in size; give both on one grid")
                fields, place = self._copy_raster(piece, raster, label), place or Georeference.of(raster)
                mask = files.enter_context(open_mask_raster(piece.out / fields["mask"]))
            else:
                read = self._read(item)
                mask = crack = read.labels == 1
                fields = save_mask(piece, crack) | {"mask_rule": read.rule}
            of_photo = replace(piece, source=replace(piece.source, path=item.photo or item.path))
            measures, cracks = save_measures(of_photo, mask, photo, self.measuring, ground_scale(place))
        if place is not None and place.is_on_earth:
            fields |= save_features(piece, cracks, place)
        return fields | measures | {"photo": item.photo and str(item.photo)}

    def _read(self, item: Labelled) -> Mask:
        def read(_: object = None) -> Mask:
            return read_mask(item.path, crack_label=self.crack_label)

        return read() if item.photo is None else read_pair(item.pair or Pair(item.photo, item.path, read))

    def _copy_raster(self, piece: Piece, raster: Raster, path: Path) -> dict[str, Any]:
        """Copy a georeferenced mask by window. Crack is its one value besides 0, or the label."""
        label, name = self.crack_label, piece.mask_name(".tif")
        if label is not None and not label.isdigit():
            raise InputError(f"{path} has no class called {label!r}; give --crack-label a number")
        values, crack_px = set[float](), 0
        with mask_writer(piece.out / name, raster) as write:
            for box in raster.boxes():
                levels, valid = raster.samples(box).max(axis=2), raster.valid(box)
                marked = levels != 0 if label is None else levels == int(label)
                crack = marked & valid
                values.update(np.unique(levels[crack])[:2].tolist())
                if len(values) > 1:
                    raise InputError(
                        f"{path} holds several values besides 0; say which is crack with --crack-label"
                    )
                # With 0 as no-data, as GIS tools often save a mask, sound ground is still ground.
                write(box, crack, valid | (raster.dataset.nodata == 0))
                crack_px += int(np.count_nonzero(crack))
        height, width = raster.shape[:2]
        rule = f"value {values.pop():g} is crack" if values else "no crack"
        return {"mask": name, "width": width, "height": height, "crack_px": crack_px, "mask_rule": rule}
