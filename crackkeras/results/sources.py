"""The inputs of a run, each with a name of its own and a place for its files."""

import hashlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path, PurePosixPath

from crackkeras.data.labels.naming import folded
from crackkeras.media.files import VIDEO_SUFFIXES


@dataclass(frozen=True, slots=True)
class Source:
    """One input file.

    Attributes:
        path: Absolute, so that a cluster's workers find it too.
        name: Its records' `image`: the path within the folder given, or the file's name.
        companions: Other files that its result depends on, such as a mask's photo.
        photo: The picture that it is about: `path` itself, or a mask's photo if it has one.
        mm_per_px: Its own scale, from a table.
        slot: Its files' path within `masks/` and `details/`, without a suffix. The runner sets it.
    """

    path: Path
    name: str
    companions: tuple[Path, ...] = ()
    photo: Path | None = None
    mm_per_px: float | None = None
    slot: str = ""

    @property
    def is_video(self) -> bool:
        return self.path.suffix.lower() in VIDEO_SUFFIXES

    def stamp(self) -> str:
        """Changes when the input does: a digest of its content, then one of its date and the rest."""
        own, *others = (_sample(path) for path in (self.path, *self.companions))
        return f"{own[0]}-{_digest(repr((own[1], others, str(self.mm_per_px or ''))).encode())}"

    def digests(self) -> tuple[str, str | None]:
        """Of all that its result depends on, and of its photo alone. They read every byte, and no date."""
        files = {path: file_digest(path) for path in (self.path, *self.companions)}
        whole = _digest(repr((*files.values(), self.mm_per_px)).encode())
        return whole, files[self.photo] if self.photo else None


def file_digest(path: Path) -> str:
    """A digest of a file's content. It is empty for one that cannot be read."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return ""


def content_of(stamp: str) -> str:
    """The part of a stamp that stays the same when a file is copied, moved or renamed."""
    return stamp.partition("-")[0]


def part_names(sources: Sequence[Source], taken: Collection[str] = ()) -> list[Source]:
    """Put their folders' names before the names that clash with each other or with those taken."""
    parted = list(sources)
    for attempt in count(1):
        counts = Counter(source.name for source in parted)
        clashing = [i for i, source in enumerate(parted) if counts[source.name] > 1 or source.name in taken]
        if not clashing:
            break
        for i in clashing:
            parts = parted[i].path.parts[1:]
            depth = parted[i].name.count("/") + 2
            name = "/".join(parts[-depth:]) if depth <= len(parts) else f"{i + attempt}/{parted[i].name}"
            parted[i] = replace(parted[i], name=name)
    return parted


def give_slots(sources: Sequence[Source], kept: Mapping[str, str]) -> list[Source]:
    """Give each input the slot `kept` for its name, else its stem, else its whole name, else that numbered.

    Slots differ even on a disk that ignores case and the encoding of accents.
    """
    used = {folded(slot) for slot in kept.values()}
    stems = Counter(folded(_stem(source)) for source in sources)
    placed = []
    for source in sources:
        stem = [_stem(source)] if stems[folded(_stem(source))] == 1 else []
        offers = chain(stem, [source.name], (f"{source.name}-{number}" for number in count(2)))
        slot = kept.get(source.name) or next(offer for offer in offers if folded(offer) not in used)
        used.add(folded(slot))
        placed.append(replace(source, slot=slot))
    return placed


def _sample(path: Path) -> tuple[str, int]:
    """A digest of a file's size and its middle, and its date. Archives give many files one size and date."""
    try:
        with path.open("rb") as file:
            status = path.stat()
            file.seek(max(0, status.st_size // 2 - 2**15))
            return _digest(b"%d " % status.st_size + file.read(2**16)), status.st_mtime_ns
    except OSError:  # Its reader will name the cause.
        return "", 0


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _stem(source: Source) -> str:
    # A video's masks get a folder, and stills cut from it often lie in one named after its stem.
    return source.name if source.is_video else source.name.removesuffix(PurePosixPath(source.name).suffix)
