"""What the names of a set's files and folders say: role, split and source photo."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import PurePath, PurePosixPath
from typing import Literal

from crackkeras.media.masks import MASK_SUFFIXES

Role = Literal["photo", "mask"]

_PHOTO_WORDS = {
    "image",
    "img",
    "im",
    "jpegimage",
    "photo",
    "picture",
    "pic",
    "rgb",
    "raw",
    "original",
    "input",
}
_MASK_WORDS = {"mask", "label", "lab", "lbl", "gt", "groundtruth", "truth", "target"}
_MASK_WORDS |= {"annotation", "annot", "anno", "ann", "segmentation", "seg", "segmentationclass"}
_FILLER_WORDS = {"jpeg", "jpg", "png", "json", "class", "ground", "dir", "binary"}
_BY_PRODUCTS = re.compile(r"segmentationobject|visuali[sz]ation|(^|[\W_])(viz|overlays?|thumbnails?)$", re.I)
_SPLIT = re.compile(r"(?:(train)(?:ing)?|(val)(?:id|idation)?|(test)(?:ing)?)(?:crop|data|set)?")
_GLUED = re.compile(r"^(train|val|test)(?=annot|im|mask|lab|gt)")
_ROLE_WORD = "(?:{})s?".format(
    "|".join(sorted(_PHOTO_WORDS | _MASK_WORDS | {"ground_truth"}, key=len, reverse=True))
)
_ROLE_AT_END = re.compile(rf"(?:^|[\W_]+|(?<=\d))({_ROLE_WORD})$")
_ROLE_AT_START = re.compile(rf"^({_ROLE_WORD})(?:[\W_]+|(?=\d))")

_COPY = re.compile(
    r"(_(jpe?g|png))?\.rf\.\w+$|[ _-]+copy( ?\(?\d+\)?)?$"
    r"|[ _-]+(aug(mented)?|[hv]?flip(ped)?[hv]?|rot(ated?)?|mirror(ed)?|resized|tile|crop|patch)([ _-]?\d+)*$"
    r"|([ _-]+(x|y|r|c|row|col)\d+){2}$"
)
_DATE_AND_TIME = re.compile(r"(?<!\d)20[0-4]\d[-_.][01]\d[-_.][0-3]\d(\D{1,4}\d\d([-_.]\d\d){1,2})?(?!\d)")
# After a photo's own number: a crop's box, its corner, or its place in a row of crops.
_CROP = re.compile(r"(?<=\d)(([_-]\d{1,4}){4}|([_-]\d{1,4}){2}|[_-]\d\d?)$")
_CORNER = re.compile(r"[_-](\d{1,5})[_-](\d{1,5})$")


def folded(text: str) -> str:
    """Text as a disk that ignores case and the encoding of accents sees it."""
    return unicodedata.normalize("NFC", text).casefold()


def written_path(text: str) -> PurePosixPath:
    """A path that a label file holds, which may have been written on Windows."""
    return PurePosixPath(text.strip().replace("\\", "/"))


def stem_of(path: PurePath) -> str:
    """The folded name without its suffixes: `Wall.jpg.png` gives `wall`."""
    path = PurePosixPath(folded(path.stem))
    while path.suffix in MASK_SUFFIXES:
        path = PurePosixPath(path.stem)
    return path.name


def bare_stem(path: PurePath) -> tuple[str, Role | None]:
    """The stem without a word for its role, and that role: `wall_mask.png` gives `wall` and "mask"."""
    stem, roles = stem_of(path), []
    for pattern in (_ROLE_AT_END, _ROLE_AT_START):
        if found := pattern.search(stem):
            stem = pattern.sub("", stem)
            roles.append(_role_of(words_of(found[1])))
    return stem, roles[0] if roles else None


@lru_cache(4096)
def words_of(name: str) -> tuple[str, ...]:
    """`trainMasks_v2` gives train, masks, v and 2."""
    spaced = folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return tuple(re.findall(r"[^\W\d_]+|\d+", _GLUED.sub(r"\1 ", spaced)))


def folder_role(path: PurePath) -> Role | None:
    """What the nearest telling folder above a file holds."""
    return next(filter(None, (_role_of(words_of(name)) for name in reversed(path.parts[:-1]))), None)


def is_by_product(path: PurePath) -> bool:
    """Whether a picture is an instance mask or a preview, which tools export beside the real masks."""
    return any(_BY_PRODUCTS.search(name) for name in (*path.parts[:-1], path.stem))


def split_named(names: Iterable[str]) -> str | None:
    """The split that the last of these names to mention exactly one does mention."""
    for name in reversed(list(names)):
        words = words_of(name)
        splits = {found[found.lastindex or 0] for word in words if (found := _SPLIT.fullmatch(word))}
        # "load test" and "train station" are places, not splits.
        if len(splits) == 1 and all(_SPLIT.fullmatch(word) or _is_plain(word) for word in words):
            return splits.pop()
    return None


def folder_words(path: PurePath) -> tuple[str, ...]:
    """The words of a file's folders less those for roles, which a photo and its label have in common."""
    words = (word for name in path.parts[:-1] for word in words_of(name))
    return tuple(
        split_named([word]) or word for word in words if not _role_of([word]) and word not in _FILLER_WORDS
    )


def original_name(path: PurePath) -> str:
    """The stem without the marks of an altered copy or a named tile."""
    name = stem_of(path)
    while (shorter := _COPY.sub("", name)) and shorter != name:
        name = shorter
    return name


def source_photo(path: PurePath) -> str:
    """The name of the photo that a file was probably cut or copied from."""
    name = _DATE_AND_TIME.sub(lambda date: re.sub(r"\D", "", date[0]), original_name(path))
    if (whole := _CROP.sub("", name)) != name:
        return whole
    corner = _CORNER.search(name)
    on_grid = corner and all(int(number) % 32 == 0 or int(number) % 50 == 0 for number in corner.groups())
    return name[: corner.start()] if corner and on_grid else name


def unique_names(paths: Sequence[PurePath], *, keep_folders: bool = False) -> list[str]:
    """Stems, with as much more of their paths as it takes to tell them apart on any disk."""
    whole = [("/" if keep_folders else "_").join((*path.parts[:-1], path.stem)) for path in paths]
    names = whole if keep_folders else [path.stem for path in paths]
    with_suffix = [f"{name}_{path.suffix[1:]}" for name, path in zip(whole, paths, strict=True)]
    for longer in (whole, with_suffix, [f"{name}_{number}" for number, name in enumerate(with_suffix)]):
        counts = Counter(map(folded, names))
        names = [new if counts[folded(old)] > 1 else old for old, new in zip(names, longer, strict=True)]
    return names


def _role_of(words: Iterable[str]) -> Role | None:
    singular = {word.removesuffix("s") for word in words} | set(words)
    return "mask" if singular & _MASK_WORDS else "photo" if singular & _PHOTO_WORDS else None


def _is_plain(word: str) -> bool:
    usual = {"set", "data", "dataset", "split", "crop", "crack", "cracks", "obj", "instances", "coco"}
    return word.isdigit() or word in usual or word in _FILLER_WORDS or bool(_role_of([word]))
