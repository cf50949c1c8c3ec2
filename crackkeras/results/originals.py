"""The photo and the masks behind a record, opened again."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cv2
import numpy as np

from crackkeras.errors import InputError
from crackkeras.measuring.overlay import draw_preview
from crackkeras.measuring.pictures import Windowed
from crackkeras.measuring.scale import Scale
from crackkeras.media.georeference import Georeference
from crackkeras.media.masks import read_mask
from crackkeras.media.opening import Opened, open_input
from crackkeras.media.rasters import is_georeferenced, open_mask_raster, open_raster
from crackkeras.media.video import read_frames
from crackkeras.results.folder import read_run
from crackkeras.results.paths import located
from crackkeras.results.records import Record, Run
from crackkeras.results.sources import Source, content_of, file_digest

# A raster takes seconds to digest, so a file that was found to be a record's is remembered until it changes.
_checked: set[tuple[object, ...]] = set()


def photo_path(out: Path, record: Record) -> Path | None:
    """A record's photo or video, checked to be the one that was measured. A bare mask has none."""
    if record.photo_file is None:
        return None
    path = located(out, record.photo_file)
    if not path.is_file():
        raise InputError(
            f"{record.image} is no longer where it was; put it back, or run: "
            f"crackkeras measure {out} --photos FOLDER --out NEW"
        )
    status = path.stat()
    if (
        seen := (path, status.st_mtime_ns, status.st_size, record.photo_digest, record.stamp)
    ) not in _checked:
        if problem := stale_photo(out, record, path):
            raise InputError(problem)
        _checked.add(seen)
    return path


@contextmanager
def open_photo(out: Path, record: Record) -> Iterator[Opened | None]:
    """A record's photo, raster or frame."""
    if (path := photo_path(out, record)) is None:
        yield None
    elif record.frame is None:
        with open_input(path) as opened:
            yield opened
    else:
        frames = read_frames(path, read_run(out).settings["every_s"], skip=range(record.frame))
        yield Opened(next(frames).pixels)


def open_masks(out: Path, record: Record, files: ExitStack) -> list[Windowed]:
    """The mask of a record's cracks, and then those of its marks in doubt."""
    return [
        files.enter_context(open_mask_raster(out / name))
        if name.endswith(".tif")
        else read_mask(out / name).labels == 1
        for name in filter(None, (record.mask, *record.doubtful_masks.values()))
    ]


def place_of(out: Path, record: Record) -> Georeference | None:
    """Where a raster lies on its map. Its mask says so too, unless that was drawn from labels."""
    if not (record.geojson or (record.scale or {}).get("source") == "georeference"):
        return None
    path = out / record.mask if record.mask and record.mask.endswith(".tif") else photo_path(out, record)
    if path is None or not is_georeferenced(path):
        return None
    with open_raster(path) as raster:
        return Georeference.of(raster)


def scale_of(out: Path, run: Run, record: Record) -> Scale | None:
    """Where a record's pixels lie on the surface, without opening its photo."""
    if (stored := record.scale) is None:
        return None
    if stored["source"] == "marker":
        square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32) * np.float32(
            run.settings["marker_mm"]
        )
        matrix = cv2.getPerspectiveTransform(np.array(stored["marker"], np.float32), square)
        return Scale(np.asarray(matrix, float), "marker")
    if stored["source"] == "georeference" and (place := place_of(out, record)):
        return Scale(np.pad(place.mm_per_px(), (0, 1)) + np.diag([0, 0, 1]), "georeference")
    return Scale.uniform(stored["mm_per_px"], stored["source"])


def stale_photo(out: Path, record: Record, photo: Path) -> str | None:
    """What to say if a photo is not the one that a record's mask belongs to."""
    if record.photo_digest:
        is_same = file_digest(photo) == record.photo_digest
    else:  # Version 0.1.0 kept only a stamp, and only of the photos that `predict` was given.
        is_same = bool(record.mask_rule) or content_of(Source(photo, "").stamp()) == content_of(record.stamp)
    if not is_same and record.frame is None and record.preview and (out / record.preview).is_file():
        with open_input(photo) as opened:  # Tagging a photo changes its file, but not its picture.
            is_same = draw_preview(opened.pixels) == (out / record.preview).read_bytes()
    cause = f"{photo.name} is not the photo that the mask of {record.image} was made from"
    return None if is_same else f"{cause}; give the original with --photos, or predict the new one"
