"""The width that holds over a length of crack. A pore, a chip, a junction or a crossing joint does not."""

from collections import defaultdict
from dataclasses import replace
from itertools import combinations

import numpy as np

from crackkeras.measuring.branches import Branch, chains
from crackkeras.measuring.centrelines import Centreline
from crackkeras.measuring.pictures import Floats, Ints
from crackkeras.measuring.stations import ReadFrom, Stations, by_crack_median

HELD_PX, LUMPY_PX = 60, 90
HELD_STATIONS = 3
HELD_WIDTHS = 3
_RIPPLE = 1.08
_EVEN_STEPS = (0.08, 0.13)  # From one stretch to the next, as a share of the width.


def find_strokes(branches: list[Branch], centrelines: list[Centreline], branch: Ints) -> tuple[Ints, Ints]:
    """Follow each crack through its junctions, the widest and straightest way.

    Given each station's `branch`, returns the stations in that order, and the stroke that each is then on.
    """
    meeting = defaultdict(list)
    for number, (own, line) in enumerate(zip(branches, centrelines, strict=True)):
        for side, node in enumerate(own.nodes):
            if node is not None:
                inside = line.core[-min(24, len(line.core)) if side else min(24, len(line.core)) - 1]
                away = complex(*(inside - line.tips[side]))
                radius = line.radius.item(len(line.radius) // 2)
                meeting[node].append((2 * number + side, away / (abs(away) + 1e-9), radius))
    pairs, used = [], set[int]()
    for ends in meeting.values():
        ways = ((min(a[2], b[2]) * abs(a[1] - b[1]) ** 2, a[0], b[0]) for a, b in combinations(ends, 2))
        for _, *pair in sorted(ways, reverse=True):
            if used.isdisjoint(pair):
                pairs.append(pair)
                used.update(pair)
    starts = branch.searchsorted(np.arange(len(branches) + 1)).tolist()
    strokes = [
        [at for end in chain for at in range(starts[end // 2], starts[end // 2 + 1])[:: -1 if end % 2 else 1]]
        for chain in chains(len(branches), pairs)
    ]
    return np.concatenate(strokes), np.repeat(np.arange(len(strokes)), list(map(len, strokes)))


def hold_widths(stations: Stations, order: Ints, stroke: Ints, crack: Ints) -> Stations:
    """Cut each width down to the most that a run of stations through it keeps up.

    A run is at least `HELD_PX` long, and `HELD_WIDTHS` times as long as it is wide. A crack's median
    width holds in any case, so a short crack has one too.
    """
    read, seen = stations.read_px, stations.source != ReadFrom.GAP
    held = np.zeros_like(read)
    widths = (read * seen[:, None])[order]  # A gap ends a run, or a row of blowholes would make one.
    # One stretch that cannot be read, as under a stone, does not break a run.
    between = np.minimum(widths[:-2, 0], widths[2:, 0]) * (stroke[:-2] == stroke[2:])
    between = np.minimum(between, widths[1:-1, 1]) * (stations.source[order[1:-1]] == ReadFrom.MASK)
    widths[1:-1, 0] = np.maximum(widths[1:-1, 0], between)
    steps = np.where(
        np.diff(crack, prepend=-1), 1, np.abs(np.diff(read[:, 1], prepend=0)) / (read[:, 1] + 1e-6)
    )
    even = np.interp(by_crack_median(steps, stations.stretch_px, crack), _EVEN_STEPS, (1, 0))
    held[order] = _opening(widths, stations.stretch_px[order], stroke, even[order])
    usual = [by_crack_median(widths, stations.stretch_px * seen, crack) for widths in read.T]
    held = np.maximum(held, np.fmin(read, np.transpose(usual)))
    # A bound errs on the safe side, and so holds to the end of a taper.
    bound = np.clip(read[:, 2], held[:, 2], _RIPPLE * held[:, 2])
    held[:, 2] = np.maximum(np.where(stations.resolved, held[:, 2], bound), held[:, 1])
    return replace(stations, held_px=held)


def _opening(widths: Floats, stretch: Floats, stroke: Ints, even: Floats) -> Floats:
    """A run's width is its mean, but at most `_RIPPLE` times its least, which alone would be too low."""
    held, along = np.zeros_like(widths), np.concatenate([[0], stretch.cumsum()])
    sums = np.concatenate([np.zeros_like(widths[:1]), widths.cumsum(axis=0)])
    least, most, size = widths, widths, 1  # The extremes of each run of `size` stations.
    while size < len(widths):
        more = min(max(1, size // 3), len(widths) - size)
        least, most = np.minimum(least[:-more], least[more:]), np.maximum(most[:-more], most[more:])
        size += more
        if size < HELD_STATIONS:
            continue
        runs = np.minimum((sums[size:] - sums[:-size]) / size, _RIPPLE * least)
        length = along[size:] - along[:-size]
        on_one_stroke = stroke[size - 1 :] == stroke[: 1 - size]
        # Lumps in an even crack are pores, unless they go on for longer. The top of a range takes them in.
        lumpy = np.interp(most[:, 1] / (least[:, 1] + 1e-6), (1.1, 1.25), (0, 1)) * even[size - 1 :]
        lumpy = lumpy[:, None] * (1, 1, 0)
        runs *= on_one_stroke[:, None] & (length[:, None] >= HELD_PX + (LUMPY_PX - HELD_PX) * lumpy)
        kept = np.minimum(runs, length[:, None] / (HELD_WIDTHS + lumpy))
        for shift in range(size):
            np.maximum(held[shift : shift + len(kept)], kept, out=held[shift : shift + len(kept)])
        if (kept == runs).all() and (length[on_one_stroke] >= LUMPY_PX).all():
            break
    return held
