"""Which pieces of a mask are one crack: those that point at each other, with a trace in the photo between."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from crackkeras.measuring.pictures import Complexes, Floats, Ints, Windowed, sample_strip
from crackkeras.measuring.skeleton import Skeleton

GAP_PX = 6
LONGEST_GAP_PX = 160
_LONGEST_TO_SIDE_PX = 32
_SLIGHT_GAP_PX, _SLIGHT_SHARE = 20, 1 / 8  # Of the shorter piece.
_SPECK_PX = 8  # Smaller pieces join nothing, or a sprinkling of them would be strung into a crack.
_STEP_PX = 2
# Between random points on real concrete and asphalt, about one trace in twenty is stronger than these allow.
_LEAST_TRACE = 0.2
_LUCK = 1.5
_LEAST_DEPTH = 0.02  # Of the light. Less than this is the noise of a plain surface.
_BEHIND = np.arange(64)
_SWERVE = np.ones((1, 5), np.uint8)

# The trace that the photo must show, from 0 to 1; a cost; the free end; and the pixel that it would join.
_Offer = tuple[float, float, int, int]


@dataclass(frozen=True)
class _Ends:
    """The `n` free ends of a skeleton, from the top down. Places and unit directions are x + iy.

    Attributes:
        heading: The way that the last few pixels point.
        course: The way that the last few tens do.
    """

    pixels: Ints
    places: Complexes
    heading: Complexes
    course: Complexes
    radius: Floats


def find_bridges(
    skeleton: Skeleton, paths: list[Ints], degree: Mapping[int, int], piece: Ints, photo: Windowed | None
) -> Ints:
    """Return `(n, 2)` pairs of a free end and the pixel of another piece that it leads to.

    A gap of a few pixels, or a slight one between long pieces, needs only the direction. Any other must show
    in the photo, and more clearly the longer it is beside its pieces.
    """
    is_solid = np.bincount(piece, skeleton.area)[piece] >= _SPECK_PX
    paths = [path for path in paths if is_solid[path[0]]]
    if len({piece[path[0]] for path in paths}) < 2:
        return np.empty((0, 2), np.int32)
    inwards = [way for path in paths for way in (path, path[::-1]) if degree[way[0]] == 1]
    ends = _ends(skeleton, sorted(inwards, key=lambda way: way[0]))
    offers = list(_to_pieces(skeleton, ends, np.sort(np.concatenate(paths)), piece))
    offers += _to_ends(ends, piece)

    bridges, used, joined = [], set[int](), dict[int, int]()

    def crack_of(pixel: int) -> int:
        return find_root(joined, piece.item(pixel))

    for doubt, _, end, target in sorted(offers, key=lambda offer: (offer[0] > 0, *offer[1:])):
        if end in used or (doubt and target in used) or crack_of(end) == crack_of(target):
            continue
        radius = float(skeleton.radius[[end, target]].min())
        if not doubt or (photo is not None and _trace(photo, skeleton.points[[end, target]], radius) > doubt):
            bridges.append((end, target))
            used.update((end, target))
            joined[crack_of(end)] = crack_of(target)
    return np.array(bridges, np.int32).reshape(-1, 2)


def find_root(parents: dict[int, int], item: int) -> int:
    """The item that stands for a set, given the parent of each other item. It shortens the way there."""
    while item in parents:
        parents[item] = parents.get(parents[item], parents[item])
        item = parents[item]
    return item


def _ends(skeleton: Skeleton, inwards: list[Ints]) -> _Ends:
    behind = np.array([way.take(_BEHIND, mode="clip") for way in inwards], np.int32).reshape(-1, 64)
    radius = skeleton.radius[behind[:, :16]].max(axis=1)
    places = skeleton.points[behind] @ (1, 1j)
    near = (2 * radius + 5).astype(int)
    back = (places[np.arange(len(near)), steps.clip(max=63)] for steps in (near, near + 24))
    heading, course = (np.exp(1j * np.angle(places[:, 0] - place)) for place in back)
    return _Ends(behind[:, 0], places[:, 0], heading, course, radius)


def _to_pieces(skeleton: Skeleton, ends: _Ends, pixels: Ints, piece: Ints) -> Iterator[_Offer]:
    """For each end, the nearest pixel of another piece that lies ahead of it."""
    reach = GAP_PX + 2 * ends.radius
    places = skeleton.points[pixels] @ (1, 1j)
    end, near = pairs_within(ends.places, places, np.maximum(1.5 * reach, _LONGEST_TO_SIDE_PX))
    apart = piece[ends.pixels[end]] != piece[pixels[near]]
    end, near = end[apart], near[apart]
    towards, target = places[near] - ends.places[end], pixels[near]
    distance, turn = np.abs(towards), np.abs(np.angle(towards / ends.heading[end], deg=True))
    # An end may step sideways to another end. Beside the length of a neighbour, it must head into it.
    pairs, pair = np.unique(end * len(piece) + piece[target], return_inverse=True)
    nearest = np.full(len(pairs), np.inf)
    np.minimum.at(nearest, pair, distance)
    is_ahead = np.where(np.bincount(ends.pixels, minlength=len(piece))[target], turn < 60, turn < 35)
    is_ahead &= distance < 1.6 * nearest[pair]
    is_close = is_ahead & (distance <= reach[end] + skeleton.radius[target])
    holds_course = np.abs(np.angle(towards / ends.course[end], deg=True)) < 25
    is_open = is_close | (is_ahead & holds_course & (distance <= _LONGEST_TO_SIDE_PX))
    order = np.flatnonzero(is_open)[np.lexsort((distance[is_open], ~is_close[is_open]))]
    for best in order[np.unique(end[order], return_index=True)[1]]:
        # Another end is the better place to join, so the side of a piece counts as further off.
        cost = distance[best] * (1 if is_close[best] else 2)
        yield float(not is_close[best]), float(cost), int(ends.pixels[end[best]]), int(target[best])


def _to_ends(ends: _Ends, piece: Ints) -> Iterator[_Offer]:
    """Pairs of ends that point at each other, across a gap that is short beside their pieces."""
    own = piece[ends.pixels]
    size = np.bincount(piece)[own]
    one, other = pairs_within(ends.places, ends.places, np.minimum(3 * size + 16, LONGEST_GAP_PX))
    apart = own[one] < own[other]
    one, other = one[apart], other[apart]
    towards = ends.places[other] - ends.places[one]
    turn = np.maximum(
        *np.abs(np.angle([towards / ends.course[one], -towards / ends.course[other]], deg=True))
    )
    distance, (shorter, longer) = np.abs(towards), np.sort([size[one], size[other]], axis=0)
    longest = np.minimum(np.minimum(3 * shorter + 16, longer), LONGEST_GAP_PX)
    for pair in np.flatnonzero((distance <= longest) & (turn < 60 - 25 * distance / LONGEST_GAP_PX)):
        cost = distance[pair] * (1 + turn[pair] / 90)
        share = distance[pair] / shorter[pair]
        is_slight = (
            share < _SLIGHT_SHARE
            and distance[pair] <= _SLIGHT_GAP_PX + ends.radius[[one[pair], other[pair]]].sum()
        )
        yield (
            0 if is_slight else min(0.5 + 2 * float(share), 1),
            float(cost),
            int(ends.pixels[one[pair]]),
            int(ends.pixels[other[pair]]),
        )


def pairs_within(places: Complexes, others: Complexes, reach: Floats) -> tuple[Ints, Ints]:
    """The indices of each place and each other within its reach in x and y. Others run from the top down."""
    x, y = np.ascontiguousarray(others.real), np.ascontiguousarray(others.imag)
    rows = zip(y.searchsorted(places.imag - reach), y.searchsorted(places.imag + reach, "right"), strict=True)
    near = [
        top + (np.abs(x[top:bottom] - column) <= most).nonzero()[0]
        for (top, bottom), column, most in zip(rows, places.real, reach, strict=True)
    ]
    return np.repeat(np.arange(len(near)), list(map(len, near))), np.concatenate([np.empty(0, int), *near])


def _trace(photo: Windowed, ends: Ints, radius: float) -> float:
    """How clearly a dark line leads from one of two points to the other. Over 1 is seldom by chance.

    On a rough surface some way is always darker than most, so the best way across the gap is set against the
    best ways beside it.
    """
    length = math.dist(*ends)
    along, pixel = (ends[1] - ends[0]) / length, max(1, radius / 3)
    steps, half = max(2, round(length / (_STEP_PX * pixel))), round(0.15 * length / pixel) + 6
    lane, across = 2 * half + 1, along[::-1] * (pixel, -pixel)
    step = along * length / steps
    light = np.log(
        sample_strip(photo, ends[0] + step / 2 - 3 * lane // 2 * across, across, step, (steps, 3 * lane))
        + 1e-3
    )
    light = cv2.blur(light, (2 * (radius > 2) + 1, 3))
    # A line is darker than both its sides, which the edge of a shadow is not.
    sides = cv2.copyMakeBorder(cv2.blur(light, (3, 1)), 0, 0, 4, 4, cv2.BORDER_REPLICATE)
    depth = np.minimum(sides[:, :-8], sides[:, 8:]) - light
    lanes = depth.reshape(steps, 3, lane)
    lanes = (lanes / (lanes[:, ::2].std() + _LEAST_DEPTH)).clip(-1, 2)
    best = np.full((3, lane), -1e3, np.float32)
    best[:, half] = 0
    for row in lanes:
        best = cv2.dilate(best, _SWERVE) + row
    left, between, right = best[:, half - 2 : half + 3].max(axis=1) / steps
    return float(between - (left + right) / 2) / (_LEAST_TRACE + _LUCK / math.sqrt(steps))
