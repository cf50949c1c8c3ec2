"""Masks or labels, from any tool or corrected by a person, into an output folder like `predict`'s."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crackkeras.bars import say
from crackkeras.data.labels.folders import read_pair
from crackkeras.data.labels.pairing import Pair
from crackkeras.detection.marks import Marks
from crackkeras.errors import InputError
from crackkeras.measuring.pictures import Windowed
from crackkeras.measuring.settings import Measuring
from crackkeras.media.georeference import Georeference
from crackkeras.media.mask_rasters import read_windows
from crackkeras.media.masks import VOID, Mask, MaskReader, read_mask
from crackkeras.media.opening import open_input
from crackkeras.media.rasters import Raster, is_georeferenced, mask_writer, open_mask_raster, open_raster
from crackkeras.media.usable import why_unusable
from crackkeras.results.edits import sparing
from crackkeras.results.originals import stale_photo
from crackkeras.results.paths import stored
from crackkeras.results.records import Record, Run
from crackkeras.survey.inputs import as_paths
from crackkeras.survey.labelled import Labelled, find_labelled
from crackkeras.survey.lineage import Lineage
from crackkeras.survey.pieces import Piece
from crackkeras.survey.runner import Summary, check_apart, run_survey, threads
from crackkeras.survey.saving import save_doubtful, save_mask, save_measures


def measure(
    inputs: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    photos: str | Path | None = None,
    measuring: Measuring | None = None,
    crack_label: str | None = None,
) -> Summary:
    """Do what `crackkeras measure` does. docs/measuring.md describes the inputs and the options."""
    given, measuring = as_paths(inputs), measuring or Measuring()
    found = find_labelled(given, None if photos is None else Path(photos), crack_label)
    out = as_paths([out])[0]
    check_apart(measuring.scales, out)
    if any(out.resolve() == path.resolve() for path in given):
        raise InputError(f"{out} holds what is to be measured; choose another --out")
    if frames := sum(item.is_frame for item in found):
        say(f"Left out {frames} masks of video frames: only `predict` can measure those.")
    if not (found := [item for item in found if not item.is_frame]):
        raise InputError(f"{', '.join(map(str, given))} holds no masks or labels; check the path")
    if measuring.marker_mm is not None and not any(item.photo or item.problem for item in found):
        raise InputError("a marker is found in the photos, and there are none; give --photos")
    lineage = Lineage(found, given)
    found, sources = lineage.items, lineage.sources(measuring.scales)
    bare = [i.path for i in found if not (i.pair or i.problem or i.origin or is_georeferenced(i.path))]
    reader = MaskReader(None if crack_label is None else str(crack_label)).for_set(bare, mixed=True)
    work = _Measurer({item.path: item for item in found}, measuring, reader, lineage)
    settings = {"crack_label": crack_label, **measuring.to_json()}
    run = Run(model=None, settings=settings, left_out=lineage.left_out(out))
    summary = run_survey(sources, out, work, run, threads())
    if summary.skipped:
        lineage.catch_up(out.resolve())
    return summary


@dataclass(frozen=True)
class _Measurer:
    """The `Work` of `measure`."""

    items: dict[Path, Labelled]
    measuring: Measuring
    reader: MaskReader
    lineage: Lineage

    def __call__(self, piece: Piece, record: Record) -> None:
        item = self.items[piece.source.path]
        if item.problem is not None:
            raise InputError(item.problem)
        if item.photo is not None and not item.photo.exists():
            raise InputError(f"{item.photo} is no longer there; give its new folder with --photos")
        if item.photo and item.origin and (problem := stale_photo(*item.origin, item.photo)):
            raise InputError(problem)
        label = item.path if item.pair is None else item.pair.label
        with ExitStack() as files:
            photo = files.enter_context(open_input(item.photo)) if item.photo else None
            place = photo.place if photo else None
            mask: Windowed
            if is_georeferenced(label):
                raster = files.enter_context(open_raster(label))
                if photo is not None and photo.pixels.shape[:2] != raster.shape[:2]:
                    raise InputError(f"{label} and {item.photo} differ in size; give both on one grid")
                with sparing(piece.out, piece.mask_name(".tif")):
                    copy = self._copy_raster(piece, record, raster, label)
                mask = files.enter_context(open_mask_raster(copy))
                place = place or Georeference.of(raster)
            else:
                read = self._read(item)
                mask = crack = read.labels == 1
                save_mask(piece, record, crack, photo)
                record.mask_rule = read.rule
            record.unusable = why_unusable(photo.pixels, photo.valid_px) if photo else None
            record.origin = self.lineage.origin(item, mask)
            marks = Marks(mask, self._doubtful(item, files))
            save_doubtful(piece, record, marks, photo)
            save_measures(piece, record, marks, photo, self.measuring, place)
        self.lineage.carry_decisions(item, piece.out, record.image)
        record.photo = stored(piece.out, item.photo) if item.photo else None

    def _doubtful(self, item: Labelled, files: ExitStack) -> dict[str, Windowed]:
        """The marks that the mask's own run had in doubt. They are in doubt still."""
        if item.origin is None or item.photo is None:
            return {}
        run, record = item.origin
        return {
            doubt: files.enter_context(open_mask_raster(run / name))
            if name.endswith(".tif")
            else read_mask(run / name).labels == 1
            for doubt, name in record.doubtful_masks.items()
        }

    def _read(self, item: Labelled) -> Mask:
        def read(_: object = None) -> Mask:
            return self.reader.read(item.path)

        return read() if item.photo is None else read_pair(item.pair or Pair(item.photo, item.path, read))

    def _copy_raster(self, piece: Piece, record: Record, raster: Raster, path: Path) -> Path:
        """Copy a georeferenced mask by window."""
        name, crack_px, record.mask_rule = piece.mask_name(".tif"), 0, "no crack"
        with mask_writer(piece.out / name, raster) as write:
            for box, mask in read_windows(raster, path, self.reader):
                write(box, crack := mask.labels == 1, mask.labels != VOID)
                crack_px += int(np.count_nonzero(crack))
                record.mask_rule = mask.rule if mask.cracks else record.mask_rule
        record.mask, record.crack_px, (record.height, record.width) = name, crack_px, raster.shape[:2]
        return piece.out / name
