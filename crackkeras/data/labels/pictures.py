"""Masks as pictures: in folders of their own, beside their photos, or as Pascal VOC keeps them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from crackkeras.data.labels.class_lists import crack_labels
from crackkeras.data.labels.naming import (
    bare_stem,
    folder_role,
    folder_words,
    is_by_product,
    stem_of,
    words_of,
)
from crackkeras.data.labels.pairing import Labelling, Listing, Pair, Problem, grouped, pair_by_name
from crackkeras.data.labels.shapes import class_values, is_background
from crackkeras.data.labels.split_record import listed_splits
from crackkeras.errors import InputError
from crackkeras.media.decoding import decode, upright_size
from crackkeras.media.files import PHOTO_SUFFIXES
from crackkeras.media.mask_classes import is_crack_name
from crackkeras.media.masks import MASK_SUFFIXES, Mask, MaskReader
from crackkeras.media.shades import find_shades

_JPEG = (".jpg", ".jpeg")


def find(listing: Listing) -> Labelling:
    photos, masks = _photos_and_masks(listing)
    paired, root = pair_by_name(photos, masks), listing.root
    used = {mask for found in paired.values() for mask in found}
    notes = [Problem.of(root / mask, "has no photo") for mask in masks if mask not in used]
    sound = _sound_by_cvat(listing, [photo for photo in photos if photo not in paired])
    unlabelled = [root / photo for photo in photos if photo not in paired and photo not in sound]

    def pairs() -> list[Pair]:
        return _pairs(listing, paired) + [
            Pair(root / photo, root / photo, _no_crack) for photo in sorted(sound)
        ]

    return Labelling("masks", len(paired), pairs, unlabelled, notes=notes)


def _sound_by_cvat(listing: Listing, bare: Sequence[Path]) -> set[Path]:
    """CVAT's mask export lists a photo that has no shapes, and writes it neither kind of mask."""
    is_cvat = any(file.name == "labelmap.txt" for file in listing.files)
    if not (bare and is_cvat and any("ImageSets" in file.parts for file in listing.files)):
        return set()
    listed = listed_splits(listing).keys() - {
        stem_of(file) for file in listing.pictures if is_by_product(file)
    }
    return {photo for photo in bare if stem_of(photo) in listed}


def _photos_and_masks(listing: Listing) -> tuple[list[Path], list[Path]]:
    """Names decide where they can. Elsewhere a few files of each kind are looked at."""
    files = [file for file in listing.ending(*MASK_SUFFIXES) if not is_by_product(file)]
    kinds = grouped(files, _kind)
    lossless = {stem_of(file) for file in files if file.suffix.lower() not in _JPEG}
    jpegs = {(file.parent, bare_stem(file)[0]) for file in files if file.suffix.lower() in _JPEG}
    named_photos = {
        bare_stem(file)[0] for (role, *_), alike in kinds.items() if role == "photo" for file in alike
    }

    def are_masks(role: str | None, alike: list[Path]) -> bool:
        suffix = alike[0].suffix.lower()
        if suffix not in PHOTO_SUFFIXES or (role == "mask" and bare_stem(alike[0])[0] in named_photos):
            return True
        if suffix in _JPEG and (role == "photo" or stem_of(alike[0]) in lossless):
            return False
        if role == "photo" and not any((file.parent, bare_stem(file)[0]) in jpegs for file in alike):
            return False
        looked_at = alike[:: 1 + len(alike) // 3]
        return 2 * sum(_looks_like_a_mask(listing.root / file) for file in looked_at) > len(looked_at)

    masks = {file for (role, *_), alike in kinds.items() if are_masks(role, alike) for file in alike}
    return [file for file in files if file not in masks], sorted(masks)


def _kind(file: Path) -> tuple[str | None, str, str, str]:
    """Files of one kind are all photos or all masks."""
    named, above = bare_stem(file)[1], folder_role(file)
    # A name such as lab_1 or seg_1 may be a photo's, so only a folder's name is trusted to mean masks.
    role = above if above == "mask" else "unsure" if named == "mask" else named or above
    ending = re.search(r"[\W_]([^\W\d_]+)$", stem_of(file))
    return role, re.sub(r"\d+", "", file.parent.as_posix()), ending[1] if ending else "", file.suffix.lower()


def _looks_like_a_mask(path: Path) -> bool:
    try:
        picture = decode(path)
    except InputError:
        return path.suffix.lower() not in _JPEG
    step = np.s_[:: 1 + max(picture.pixels.shape) // 256]
    alpha = None if picture.alpha is None else picture.alpha[step, step]
    try:
        find_shades(replace(picture, pixels=np.ascontiguousarray(picture.pixels[step, step]), alpha=alpha))
    except InputError:
        return False
    return True


def _pairs(listing: Listing, paired: dict[Path, list[Path]]) -> list[Pair]:
    root = listing.root
    by_class = {photo: grouped(masks, partial(_class_of, photo)) for photo, masks in paired.items()}
    names = {name for classes in by_class.values() for name in classes}
    has_rivals = any(map(is_crack_name, names)) and not any(map(is_background, names)) and len(names) > 1
    by_folder = has_rivals or any(len(classes) > 1 for classes in by_class.values())
    values = class_values(names, listing.crack_label, root) if by_folder else dict.fromkeys(names, 1)
    # Of one mask in several forms, the PNG is the surest.
    chosen = {
        photo: [
            min(masks, key=lambda mask: (mask.suffix.lower() != ".png", mask.suffix.lower() in _JPEG))
            for name, masks in classes.items()
            if values.get(name) == 1
        ]
        for photo, classes in by_class.items()
    }
    if lacking := [photo for photo, masks in chosen.items() if not masks]:
        raise InputError(
            f"{root / lacking[0]} has masks, but none for the crack; add one, even if it is all black"
        )
    firsts = [masks[0] for masks in chosen.values()]
    labels = dict.fromkeys(firsts) if by_folder else crack_labels(listing, firsts)
    readers = {
        label: None if label == "" else MaskReader(label).for_set([root / mask for mask in alike])
        for label, alike in grouped(firsts, labels.__getitem__).items()
    }
    return [
        Pair(root / photo, files[0], partial(_read, files, reader) if reader else _no_crack, _size(files[0]))
        for photo, masks in chosen.items()
        for files, reader in [([root / mask for mask in masks], readers[labels[masks[0]]])]
    ]


def _class_of(photo: Path, mask: Path) -> str:
    """The words that a mask's path adds to its photo's, as in `masks/crack/7.png` or `7_pothole.png`."""
    own = {*folder_words(photo), *words_of(bare_stem(photo)[0]), "npy"}
    return " ".join(word for word in (*folder_words(mask), *words_of(bare_stem(mask)[0])) if word not in own)


def _size(mask: Path) -> tuple[int, int] | None:
    with suppress(InputError):
        return upright_size(mask) if mask.suffix.lower() in PHOTO_SUFFIXES else None
    return None


def _no_crack(size: tuple[int, int]) -> Mask:
    return Mask(np.zeros(size, np.uint8), "no crack")


def _read(masks: Sequence[Path], reader: MaskReader, _: tuple[int, int]) -> Mask:
    first, *others = map(reader.read, masks)
    for path, other in zip(masks[1:], others, strict=True):
        if other.labels.shape != first.labels.shape:
            raise InputError(f"{path} and {masks[0]} differ in size; export them again")
        first.labels[other.labels == 1] = 1
    return first
