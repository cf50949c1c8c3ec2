"""What `measure` is given: masks, a labelled folder, or an earlier run's folder, with their photos."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from crackkeras.data.labels import labelme, pictures
from crackkeras.data.labels.folders import FORMATS
from crackkeras.data.labels.pairing import Labelling, Listing, Pair, pair_by_name
from crackkeras.errors import InputError
from crackkeras.media.files import PHOTO_SUFFIXES, VIDEO_SUFFIXES, find_files
from crackkeras.media.masks import MASK_SUFFIXES
from crackkeras.media.outputs import is_output
from crackkeras.results.corrections import stands_for_its_masks
from crackkeras.results.folder import read_records
from crackkeras.results.paths import located
from crackkeras.results.records import Record
from crackkeras.results.sources import Source


@dataclass(frozen=True)
class Labelled:
    """One thing to measure.

    Attributes:
        path: What its record's `source` is: a mask, or the photo of a labelled folder.
        name: Its record's `image`.
        pair: How to draw its mask, unless `path` is one.
        problem: Why it cannot be measured, if that is known already.
        origin: The folder and the record of the run that wrote the mask, if one did.
    """

    path: Path
    name: str
    photo: Path | None = None
    pair: Pair | None = None
    problem: str | None = None
    origin: tuple[Path, Record] | None = None

    @property
    def is_frame(self) -> bool:
        """Whether it is the mask that `predict` wrote for a video's frame."""
        return self.path.parent.suffix.lower() in VIDEO_SUFFIXES

    def as_source(self) -> Source:
        others = (self.photo, self.pair and self.pair.label)
        companions = tuple(path for path in others if path and path != self.path)
        return Source(self.path, self.name, companions, self.photo)


def find_labelled(inputs: Sequence[Path], photos: Path | None, crack_label: str | None) -> list[Labelled]:
    """Everything to measure among the files and folders given, each once."""
    for given in (*inputs, *filter(None, [photos])):
        if not given.exists():
            raise InputError(f"{given} does not exist; check the path")
    offered = None if photos is None else _photos_in(photos.resolve())
    found: list[Labelled] = []
    for given in inputs:
        path = given.resolve() if given.is_dir() else given.parent.resolve() / given.name
        if stands_for_its_masks(path, crack_label):
            found += _from_run(path)
        elif path.is_dir():
            found += _from_folder(Listing(path, _in_folder(path, offered or []), crack_label))
        elif path.suffix.lower() == ".json":
            found += _from_labelme_file(
                path, Listing(path.parent, _with_file(path, offered or []), crack_label)
            )
        else:
            found.append(Labelled(path, path.name))
    found = list(_with_origins({item.path: item for item in found}.values()))
    return found if photos is None else _with_photos(found, offered or [], photos)


def _photos_in(given: Path) -> list[Path]:
    files = find_files(given, skip=is_output) if given.is_dir() else [given]
    if not (photos := [file for file in files if file.suffix.lower() in PHOTO_SUFFIXES]):
        raise InputError(f"{given} holds no photos; check --photos")
    return photos


def _with_origins(items: Iterable[Labelled]) -> Iterator[Labelled]:
    @cache
    def masks_of(run: Path) -> dict[Path, tuple[Path, Record]]:
        return {run / record.mask: (run, record) for record in read_records(run) if record.mask}

    for item in items:
        run = next((folder.parent for folder in item.path.parents if is_output(folder)), None)
        yield replace(item, origin=masks_of(run).get(item.path)) if run else item


def _from_run(folder: Path) -> Iterator[Labelled]:
    """Its masks, with the photos that they came from. What failed then has failed still."""
    for record in read_records(folder):
        if record.mask is None:
            yield Labelled(located(folder, record.source), record.image, problem=record.error)
        else:
            photo = located(folder, record.photo_file) if record.photo_file else None
            yield Labelled(folder / record.mask, record.image, photo)


def _in_folder(folder: Path, offered: list[Path]) -> list[Path]:
    """Its files, and the photos outside it. Those stay absolute, so joining them to it leaves them alone."""
    outside = [photo for photo in offered if not photo.is_relative_to(folder)]
    return [file.relative_to(folder) for file in find_files(folder, skip=is_output)] + outside


def _with_file(file: Path, offered: list[Path]) -> list[Path]:
    """A label's file, and the photos that it may be of."""
    beside = (path for path in file.parent.iterdir() if path.stem == file.stem and path != file)
    return [Path(file.name), *(path for path in offered or beside if path.suffix.lower() in PHOTO_SUFFIXES)]


def _from_folder(listing: Listing) -> list[Labelled]:
    """Photos with labels in any format, if that is what it holds; else every picture in it is a mask."""
    has_outside = any(file.is_absolute() for file in listing.files)
    formats = [find for find in FORMATS if find is not pictures.find or not has_outside]
    best = max((find(listing) for find in formats), key=lambda labelling: labelling.evidence)
    if best.evidence:
        return list(_from_labelling(best, listing))
    masks = (file for file in listing.ending(*MASK_SUFFIXES) if not file.is_absolute())
    return [Labelled(listing.root / mask, mask.as_posix()) for mask in masks]


def _from_labelme_file(file: Path, listing: Listing) -> list[Labelled]:
    found = list(_from_labelling(replace(labelme.find(listing), unlabelled=[]), listing))
    problem = f"{file} is not a LabelMe file; for other labels, give their folder"
    return found or [Labelled(file, file.name, problem=problem)]


def _from_labelling(labelling: Labelling, listing: Listing) -> Iterator[Labelled]:
    """Each pair, and a failure for each photo or label that is left without the other."""
    root = listing.root

    def name(path: Path, like: Path | None = None) -> str:
        """Its path in the folder. A photo from elsewhere goes where its label is."""
        if like is not None and not path.resolve().is_relative_to(root):
            path = like.with_name(path.name)
        return path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name

    paired = {pair.photo: pair for pair in labelling.pairs()}
    for pair in paired.values():
        yield Labelled(pair.photo, name(pair.photo, pair.label), pair.photo, pair)
    for photo in labelling.unlabelled:
        if photo.is_relative_to(root):
            yield Labelled(
                photo, name(photo), problem=f"{photo} has no label; add one, empty if it has no crack"
            )
    found = labelling.problems + labelling.notes
    faults = {p.path.relative_to(root) if p.path.is_relative_to(root) else p.path: str(p) for p in found}
    # A damaged label fails its photo, so that an earlier result for that photo does not stand.
    spare = [photo for photo in listing.pictures if root / photo not in paired and photo not in faults]
    photo_of = {file: photo for photo, files in pair_by_name(spare, list(faults)).items() for file in files}
    for file, line in faults.items():
        path = root / photo_of.get(file, file)
        yield Labelled(path, name(path, root / file), problem=line)


def _with_photos(found: list[Labelled], offered: list[Path], folder: Path) -> list[Labelled]:
    """Give each bare mask its photo. One that has none fails, rather than quietly giving the mask's width."""
    root = folder.resolve() if folder.is_dir() else offered[0].parent
    own = {item.path for item in found}
    photos = [photo.relative_to(root) for photo in offered if photo not in own]
    bare = {item.path: Path(item.name) for item in found if item.pair is None and item.problem is None}
    photo_of = {
        mask: photo for photo, masks in pair_by_name(photos, list(bare.values())).items() for mask in masks
    }
    if len(bare) == 1 and folder.is_file():
        photo_of = dict.fromkeys(bare.values(), Path(offered[0].name))

    def paired(item: Labelled) -> Labelled:
        if (photo := photo_of.get(bare[item.path])) is None:
            return replace(
                item, problem=f"{item.path} has no one photo of its name in {root.name}; add or rename it"
            )
        return replace(item, photo=root / photo)

    return [paired(item) if item.path in bare else item for item in found]
