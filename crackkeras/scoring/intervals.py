"""How far a pooled score could move with another draw of photos.

Crops of one photo rise and fall together, so whole source photos are drawn, never images or pixels.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crackkeras.scoring.counts import Summable, known

RESAMPLES = 2000
# Below this, a bootstrap's interval is far narrower than the truth, and no swap test can reach p < 0.05.
MIN_PHOTOS = 6
METHOD = f"95% percentile bootstrap over source photos, {RESAMPLES} resamples"

Interval = list[float] | None


def intervals(
    tallies: Sequence[Summable], groups: Sequence[str], names: Sequence[str]
) -> dict[str, Interval]:
    """The 95% interval of each named score of the tallies' sum. `groups` gives each one's source photo."""
    kind = type(tallies[0])
    drawn = [kind(*total[0]) for total in _resampled(_by_photo(groups, tallies))]
    return {name: _middle([getattr(tally, name) for tally in drawn]) for name in names}


def paired(
    first: Sequence[Summable], second: Sequence[Summable], groups: Sequence[str], name: str
) -> dict[str, Any]:
    """Compare one score of two models' tallies for the same images.

    The interval of `first - second` draws the same photos for both. The p-value is the share of random
    swaps of the two models' results, photo by photo, that leave a gap at least as wide.
    """
    kind, table = type(first[0]), _by_photo(groups, first, second)

    def both(totals: list[list[int]]) -> list[float]:
        return [getattr(kind(*total), name) for total in totals]

    def gap(totals: list[list[int]]) -> float:
        ours, theirs = both(totals)
        return ours - theirs

    totals = table.sum(axis=0).tolist()
    difference, interval = gap(totals), _middle([gap(drawn) for drawn in _resampled(table)])
    p_value = math.nan
    if interval:
        as_wide = sum(abs(gap(swapped)) >= abs(difference) - 1e-12 for swapped in _swapped(table))
        p_value = (as_wide + 1) / (RESAMPLES + 1)
    return {
        **dict(zip(("first", "second"), map(known, both(totals)), strict=True)),
        "difference": known(difference),
        "interval": interval,
        "p_value": known(p_value),
        "more_than_noise": interval is not None and p_value < 0.05 and interval[0] * interval[1] > 0,
    }


def _by_photo(groups: Sequence[str], *models: Sequence[Summable]) -> NDArray[np.int64]:
    """`(photos, models, fields)` sums, sorted by value so that names and order cannot change a draw."""
    photos: dict[str, Any] = defaultdict(int)
    for group, *tallies in zip(groups, *models, strict=True):
        photos[group] += np.array([list(vars(tally).values()) for tally in tallies], np.int64)
    return np.array(sorted(sums.tolist() for sums in photos.values()), np.int64)


def _resampled(table: NDArray[np.int64]) -> Iterator[list[list[int]]]:
    photos, random = len(table), np.random.default_rng(0)
    for _ in range(RESAMPLES if photos >= MIN_PHOTOS else 0):
        yield _weighted(np.bincount(random.integers(photos, size=photos), minlength=photos), table).tolist()


def _swapped(table: NDArray[np.int64]) -> Iterator[list[list[int]]]:
    totals, change, random = table.sum(axis=0), table[:, ::-1] - table, np.random.default_rng(0)
    for _ in range(RESAMPLES):
        yield (totals + _weighted(random.integers(2, size=len(table)), change)).tolist()


def _weighted(weights: NDArray[Any], table: NDArray[np.int64]) -> NDArray[np.int64]:
    total: NDArray[np.int64] = weights @ table.reshape(len(table), -1)
    return total.reshape(table.shape[1:])


def _middle(scores: list[float]) -> Interval:
    defined = [score for score in scores if not math.isnan(score)]
    return [float(end) for end in np.percentile(defined, [2.5, 97.5])] if defined else None
