"""What a labelled folder holds and what is wrong with it."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from crackkeras.bars import with_bar
from crackkeras.data.audit.leaks import WORKERS, Look, find_matches, look_of
from crackkeras.data.dataset import SPLITS, Dataset, Example
from crackkeras.data.labels.folders import read_pair, take_inventory
from crackkeras.data.labels.pairing import Pair, Problem, grouped
from crackkeras.errors import InputError
from crackkeras.media.masks import VOID, Mask
from crackkeras.media.photos import read_photo


@dataclass(frozen=True)
class Checked:
    """One example that could be read.

    `width_px` is None if it has no crack, and `look` if there is no other split for it to leak into.
    """

    example: Example
    split: str
    rule: str
    labelled_px: int
    crack_px: int
    width_px: float | None
    look: Look | None
    fit: float | None


@dataclass(frozen=True)
class SplitFacts:
    """`label_width_px` is the 10th, 50th and 90th percentile of the masks' mean widths."""

    photos: int
    source_photos: int
    empty_masks: int
    crack_share: float
    label_width_px: list[float] | None


@dataclass(frozen=True)
class Leak:
    """Photos in different splits that share a source photo's "name", or that match by "look"."""

    by: str
    photos: dict[str, list[str]]
    source_photo: str | None = None
    correlation: float | None = None


@dataclass(frozen=True)
class Audit:
    """The findings for one folder. `rules` counts the masks that were read by each rule."""

    format: str
    rules: dict[str, int]
    splits: dict[str, SplitFacts]
    problems: list[Problem]
    notes: list[Problem]
    empty_masks: list[str]
    on_nothing: list[str]
    leaks: list[Leak]
    checked: list[Checked]

    def to_json(self) -> dict[str, Any]:
        lists = ("problems", "notes", "empty_masks", "on_nothing")
        plain = {name: list(map(str, getattr(self, name))) for name in lists}
        splits = {name: asdict(facts) for name, facts in self.splits.items()}
        leaks = list(map(asdict, self.leaks))
        return {"labels": self.format, "splits": splits, "rules": self.rules, **plain, "leaks": leaks}


def audit_folder(folder: Path, *, crack_label: str | None = None, against: Sequence[Dataset] = ()) -> Audit:
    """Read every photo and label in a folder. A bad file becomes one of the `problems`.

    Args:
        against: Other sets whose test photos, or all photos if they have none, must not be in this one.
    """
    inventory = take_inventory(folder, crack_label=crack_label)
    jobs: list[tuple[Example, str, Pair | None]] = [
        (e, split, inventory.pairs[e.photo]) for split in SPLITS for e in getattr(inventory.dataset, split)
    ]
    for other in against:
        for example in other.test or other.train + other.val:
            # Names are only compared within a set.
            jobs.append((replace(example, group=f"{other.name}: {example.group}"), f"set {other.name}", None))
    can_leak = len({split for _, split, _ in jobs}) > 1
    with ThreadPoolExecutor(WORKERS) as pool:
        outcomes = list(
            with_bar(pool.map(lambda job: _check(*job, can_leak=can_leak), jobs), "Reading", len(jobs))
        )
    read = [outcome for outcome in outcomes if isinstance(outcome, Checked)]
    checked = [one for one in read if one.split in SPLITS]
    problems = inventory.problems + [outcome for outcome in outcomes if isinstance(outcome, Problem)]
    if checked and not any(one.crack_px for one in checked):
        problems.append(
            Problem.of(folder, "has no label that marks a crack; check the masks and --crack-label")
        )
    by_split = grouped(checked, lambda one: one.split)
    return Audit(
        inventory.format,
        dict(Counter(one.rule for one in checked).most_common()),
        {split: _facts(members) for split, members in by_split.items()},
        problems,
        inventory.notes,
        [str(one.example.photo) for one in checked if not one.crack_px],
        [str(one.example.photo) for one in checked if one.fit is not None and one.fit < 1],
        _leaks(read) if can_leak else [],
        read,
    )


def mean_width_px(crack: NDArray[np.bool_]) -> float | None:
    """A mask's area over half its outline, which is the mean width of long, thin shapes."""
    edges = cv2.findContours(crack.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    outline = sum(cv2.arcLength(edge, closed=True) + 2 for edge in edges)
    return 2 * np.count_nonzero(crack) / outline if outline else None


def _check(example: Example, split: str, pair: Pair | None, *, can_leak: bool) -> Checked | Problem:
    try:
        photo = read_photo(example.photo)
        mask = read_pair(pair) if pair else Mask(example.read_label(), "")
    except InputError as error:
        return Problem(example.photo, str(error))
    crack, look = mask.labels == 1, look_of(photo) if can_leak else None
    labelled, cracked = int(np.count_nonzero(mask.labels != VOID)), int(np.count_nonzero(crack))
    return Checked(example, split, mask.rule, labelled, cracked, mean_width_px(crack), look, mask.fit)


def _facts(members: Sequence[Checked]) -> SplitFacts:
    widths = [one.width_px for one in members if one.width_px]
    return SplitFacts(
        photos=len(members),
        source_photos=len({one.example.group for one in members}),
        empty_masks=len(members) - len(widths),
        crack_share=sum(one.crack_px for one in members) / max(sum(one.labelled_px for one in members), 1),
        label_width_px=np.percentile(widths, [10, 50, 90]).round(1).tolist() if widths else None,
    )


def _leaks(checked: Sequence[Checked]) -> list[Leak]:
    sources = grouped(checked, lambda one: one.example.group)
    leaks = [Leak("name", _by_split(members), source_photo=name) for name, members in sources.items()]
    matches = find_matches([one.look for one in checked if one.look], [one.split for one in checked])
    # Crops of two photos may match in many pairs, which are one leak.
    ends = [(one.split, one.example.group) for one in checked]
    for alike in grouped(matches, lambda match: (ends[match.first], ends[match.second])).values():
        members = [checked[i] for i in sorted({i for match in alike for i in (match.first, match.second)})]
        best = max(match.correlation for match in alike)
        leaks.append(Leak("look", _by_split(members), correlation=round(best, 2)))
    return [leak for leak in leaks if len(leak.photos) > 1 and not set(SPLITS).isdisjoint(leak.photos)]


def _by_split(members: Sequence[Checked]) -> dict[str, list[str]]:
    groups = grouped(members, lambda one: one.split)
    return {split: [str(one.example.photo) for one in group] for split, group in groups.items()}
