"""The yardstick's lines, and the photos that each of them takes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from crackkeras.data.dataset import Example, evenly
from crackkeras.data.labels.pairing import grouped
from crackkeras.data.sets.loading import open_set
from crackkeras.errors import InputError
from crackkeras.inference.card import Card


class Pick(NamedTuple):
    """The photos of a named set: those of some `sources` only, and at `most` so many of each source."""

    dataset: str
    sources: tuple[str, ...] = ()
    most: int | None = None


PHOTOS = {
    "bridges": (Pick("bridges"),),
    "masonry": (Pick("masonry"),),
    "left_out": (Pick("crackmap"), Pick("shadowcrack"), Pick("merged", ("volker", "eugen", "sylvie"))),
    "crack_free": (Pick("sdnet", most=200), Pick("merged", ("noncrack",))),
    "scenes": (Pick("urban100"), Pick("cables")),
}
LABELLED = ("bridges", "masonry", "left_out")
# Their masks have JPEG ringing saved as crack, whose centreline is far longer than the strokes' own.
RINGING = ("volker", "eugen")
# These lines have no photos of their own.
BORROWED = {"gross": LABELLED, "steadiness": ("bridges",)}
LINES = (*LABELLED, "gross", "crack_free", "scenes", "steadiness")


def choose_photos(
    lines: Sequence[str], split: str, most: int | None = None, data_dir: Path | None = None
) -> tuple[dict[str, list[Example]], list[str]]:
    """The examples that some lines need, and the sets that `data_dir` lacks.

    Steer by "val" and report "test". No part of a left-out source is trained on, so its train part joins
    its test part. `most` limits the examples of each source.
    """
    if split not in ("val", "test"):
        raise InputError(f"the yardstick has no split {split!r}; give val or test")
    if unknown := [line for line in lines if line not in LINES]:
        raise InputError(f"the yardstick has no line {unknown[0]!r}; choose from {', '.join(LINES)}")
    needed = [own for own in PHOTOS if any(own in BORROWED.get(line, (line,)) for line in lines)]
    names = list(dict.fromkeys(pick.dataset for line in needed for pick in PHOTOS[line]))
    missing = [name for name in names if data_dir is not None and not (data_dir / name).is_dir()]
    if missing == names:
        raise InputError(
            f"{data_dir} holds none of {', '.join(names)}; fetch them with `crackkeras data get`"
        )
    datasets = {name: open_set(name, data_dir=data_dir) for name in names if name not in missing}

    def picked(line: str, pick: Pick) -> Iterable[Example]:
        dataset = datasets[pick.dataset]
        part = getattr(dataset, split) + (dataset.train if (line, split) == ("left_out", "test") else ())
        for source, own in grouped(part, lambda example: example.source).items():
            if source in pick.sources or not pick.sources:
                # Sources have namesakes, and so have the flights of one source.
                taken = evenly(own, min(pick.most or len(own), most or len(own)))
                yield from (replace(e, name=f"{e.group}/{e.name}") for e in taken)

    photos = {
        line: [e for pick in PHOTOS[line] if pick.dataset in datasets for e in picked(line, pick)]
        for line in needed
    }
    return {line: examples for line, examples in photos.items() if examples}, missing


def check_left_out(card: Card, examples: Iterable[Example]) -> None:
    """Refuse to call a source left out when the card says that the model was trained on it."""
    sources = {example.source for example in examples}
    for trained_on in card.data:
        if seen := sorted(sources.intersection(trained_on.get("sources", ()))):
            raise InputError(
                f"the model's card says that it was trained on {', '.join(seen)}, which the yardstick "
                "needs left out; choose other lines with --line, or use `crackkeras evaluate`"
            )
