"""Seeded splits that keep everything from one source photo together."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace

from crackkeras.data.audit.leaks import connected, find_matches, looks_of
from crackkeras.data.dataset import Dataset, Example, Split
from crackkeras.data.labels.pairing import grouped
from crackkeras.errors import InputError

HELD_OUT = 0.15


def ensure_splits(
    dataset: Dataset,
    seed: int = 0,
    *,
    val: float = HELD_OUT,
    test: float = HELD_OUT,
) -> Dataset:
    """Fill an empty `val` from `train`, and `test` too if the set is unsplit.

    Photos that share a source photo's name, or that show the same surface, stay together and get one
    `group`. With only two such groups there is no test split.

    Args:
        val, test: The shares of `train`'s photos to move.
    """
    if min(val, test) < 0 or not val + test < 1:
        raise InputError(f"val is {val} and test is {test}; give shares from 0 that add up to less than 1")
    if dataset.val:
        return dataset
    groups = list(grouped(_joined_by_look(dataset.train), lambda example: example.group).values())
    if len(groups) < 2:
        raise InputError(
            f"{dataset.name} has {len(groups)} separate photo(s) to train on, counting crops and overlapping "
            "views as one; add photos of other places, or put some in a val folder"
        )
    groups.sort(key=lambda group: hashlib.sha256(json.dumps([seed, group[0].group]).encode()).digest())
    held = {"val": _take(groups, val * len(dataset.train))}
    held["test"] = dataset.test or _take(groups, test * len(dataset.train))
    return replace(dataset, train=_in_order(groups), val=held["val"], test=held["test"])


def _joined_by_look(examples: Sequence[Example]) -> list[Example]:
    looks = looks_of([example.photo for example in examples])
    matches = find_matches(looks, [example.group for example in examples])
    links = [(examples[match.first].group, examples[match.second].group) for match in matches]
    leaders = connected(links)
    return [replace(example, group=leaders.get(example.group, example.group)) for example in examples]


def _take(groups: list[list[Example]], wanted: float) -> Split:
    """Remove groups of about `wanted` photos in all: at least one if any are wanted, but never the last."""
    taken: list[list[Example]] = []
    left, count = [], 0
    for group in groups:
        if count + len(group) / 2 < wanted and len(taken) + 1 < len(groups):
            taken.append(group)
            count += len(group)
        else:
            left.append(group)
    if wanted and not taken and len(left) > 1:
        taken.append(left.pop(left.index(min(left, key=len))))
    groups[:] = left
    return _in_order(taken)


def _in_order(groups: Sequence[Sequence[Example]]) -> Split:
    return Split(
        sorted((example for group in groups for example in group), key=lambda example: example.photo)
    )
