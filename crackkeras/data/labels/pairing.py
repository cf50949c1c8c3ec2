"""Which label belongs to which photo."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath

from crackkeras.data.labels.naming import (
    bare_stem,
    folded,
    folder_role,
    folder_words,
    split_named,
    stem_of,
    written_path,
)
from crackkeras.errors import InputError
from crackkeras.media.files import PHOTO_SUFFIXES
from crackkeras.media.masks import Mask


@dataclass(frozen=True)
class Pair:
    """A photo and its label.

    Attributes:
        label: The file that holds the label, or would.
        read: Gives the mask for a photo of a `(height, width)`. It can be pickled.
        size: The `(height, width)` that the label was made for, if that is known without reading it.
        split: The split that the label itself names.
        stretched: Whether it is of the upright photo even if its size is that of the pixels as stored.
    """

    photo: Path
    label: Path
    read: Callable[[tuple[int, int]], Mask]
    size: tuple[int, int] | None = None
    split: str | None = None
    stretched: bool = False


@dataclass(frozen=True)
class Problem:
    """What is wrong with one file, or why it is passed over. `message` is a whole line, which names it."""

    path: Path
    message: str

    def __str__(self) -> str:
        return self.message

    @classmethod
    def of(cls, path: Path, words: str) -> Problem:
        return cls(path, f"{path} {words}")


@dataclass
class Labelling:
    """What one format makes of a folder.

    Attributes:
        evidence: How many photos have a label in this format.
        pairs: Makes the pairs. It is only called for the format that is chosen.
        unlabelled: Photos that should have a label and do not.
        problems: Files that make the set unusable.
        notes: Files that are passed over.
    """

    format: str
    evidence: int
    pairs: Callable[[], list[Pair]]
    unlabelled: list[Path] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)


def grouped[T, K: Hashable](items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


@dataclass(frozen=True)
class Listing:
    """A folder and its files, as paths relative to it, and the class that its user says is crack."""

    root: Path
    files: Sequence[Path]
    crack_label: str | None = None

    def ending(self, *suffixes: str) -> list[Path]:
        return [file for file in self.files if file.suffix.lower() in suffixes]

    @cached_property
    def pictures(self) -> list[Path]:
        return self.ending(*PHOTO_SUFFIXES)

    @cached_property
    def _by_ending(self) -> dict[tuple[str, ...], list[Path]]:
        """Pictures by each tail of their paths, with the file's name both whole and as a stem."""
        index = defaultdict(list)
        for picture in self.pictures:
            for tail in _tails(picture):
                index[tail].append(picture)
        return index

    def nearest(self, files: Iterable[Path], lists: Sequence[Path]) -> dict[Path, Path]:
        """Each file's own list of classes: the one in its folder or the closest above, else its split's."""
        content = {listed: (self.root / listed).read_bytes() for listed in lists}
        if len(set(content.values())) == 1:
            return dict.fromkeys(files, lists[0])
        by_folder, by_split = grouped(lists, lambda listed: listed.parent), grouped(lists, _split_of)

        def own(file: Path) -> Path:
            above = (by_folder[folder] for folder in file.parents if folder in by_folder)
            first, *others = next(above, by_split.get(_split_of(file), lists))
            if rivals := [other for other in others if content[other] != content[first]]:
                raise InputError(
                    f"{self.root / first} and {self.root / rivals[0]} name different classes, and either "
                    f"could be for {self.root / file}; keep one, or put each beside its labels"
                )
            return first

        return {file: own(file) for file in files}

    def photo_named(self, written: str, label: Path, split: str | None = None) -> Path | None:
        """The one picture that a label file means by a path, though the folder has since been moved."""
        path = written_path(written)
        split = split or split_named([*label.parts[:-1], label.stem])
        for tail in _tails(path):
            found = self._by_ending.get(tail, [])
            for narrow in (
                lambda photo: split is not None and split_named(photo.parts[:-1]) == split,
                lambda photo: photo.is_relative_to(label.parent),
                lambda photo: folder_words(photo) == folder_words(label),
                lambda photo: folder_role(photo) != "mask",
            ):
                found = found if len(found) < 2 else list(filter(narrow, found)) or found
            if len(found) == 1:
                return found[0]
        return None


def _tails(path: PurePath) -> list[tuple[str, ...]]:
    folders = [folded(name) for name in path.parts[:-1]]
    names = (folded(path.name), f"{stem_of(path)}.*")
    return [(*folders[start:], name) for name in names for start in range(len(folders) + 1)]


def pair_by_name(photos: Sequence[Path], labels: Sequence[Path]) -> dict[Path, list[Path]]:
    """Give each label to the one photo that its name and folders point to, trying the surest clues first."""
    places = {path: folder_words(path) for path in (*photos, *labels)}
    photo_places = {places[photo] for photo in photos}
    names: list[tuple[Callable[[Path], str], Callable[[Path], str]]] = [
        (lambda photo: folded(photo.name), lambda label: folded(label.stem)),
        (stem_of, stem_of),
        (stem_of, lambda label: bare_stem(label)[0]),
        (_bare, _bare),
        (stem_of, without_last_word),
        (_bare, without_last_word),
    ]
    scopes: list[Callable[[Path], Hashable]] = [places.__getitem__, _split_of, lambda _: None]
    paired: dict[Path, list[Path]] = {}
    left = list(labels)
    for scope in scopes:
        for photo_name, label_name in names:
            free = grouped((p for p in photos if p not in paired), lambda p: (scope(p), photo_name(p)))  # noqa: B023
            waiting, left = left, []
            for label in waiting:
                match free.get((scope(label), label_name(label))):
                    case [photo] if _may_pair(photo, label, places, photo_places):
                        paired.setdefault(photo, []).append(label)
                    case _:
                        left.append(label)
            if not left:
                return paired
    return paired


def without_last_word(label: Path) -> str:
    """`frame7_pothole.png` gives `frame7`."""
    stem = bare_stem(label)[0] if bare_stem(label)[1] == "mask" else stem_of(label)
    return re.sub(r"[\W_]+[^\W\d_]+$", "", stem)


def _bare(path: Path) -> str:
    return bare_stem(path)[0]


def _split_of(path: Path) -> str | None:
    return split_named(path.parts[:-1])


def _may_pair(
    photo: Path, label: Path, places: dict[Path, tuple[str, ...]], taken: set[tuple[str, ...]]
) -> bool:
    """A label that has lost its photo must not go to a namesake in another split or site."""
    if len({_split_of(photo), _split_of(label)} - {None}) > 1:
        return False
    return places[photo] == places[label] or not places[label] or places[label] not in taken
