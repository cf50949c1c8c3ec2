"""A skeleton's pixels strung into branches, with spurs cut off and gaps bridged."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from crackkeras.measuring.gaps import find_bridges, find_root, pairs_within
from crackkeras.measuring.pictures import Ints, Windowed
from crackkeras.measuring.skeleton import Skeleton

_WIDE_RADIUS_PX = 12


@dataclass(frozen=True)
class Branch:
    """A run of skeleton pixels between ends and junctions.

    Attributes:
        pixels: Indices into the skeleton, in order. Two in a row that do not touch have a gap between them.
        nodes: The junction at each end, or None at a free end.
    """

    pixels: Ints
    nodes: tuple[int | None, int | None]


def find_branches(skeleton: Skeleton, photo: Windowed | None) -> tuple[list[Branch], Ints]:
    """Return the branches, and the number of the crack that each skeleton pixel belongs to."""
    count, links = len(skeleton.points), skeleton.links()
    paths = _trace(links, count)
    piece = _pieces(paths, count)
    paths = _without_spurs(skeleton, _without_fringe(skeleton, paths, piece))
    bridges = find_bridges(skeleton, paths, _degrees(paths), piece, photo)
    crack = _components(piece[bridges], count)[piece]
    if len(bridges):
        paths = _merged([*_cut_at(paths, bridges[:, 1], count), *bridges])
    paths = _without_spurs(skeleton, paths)  # Again, for spurs that had spurs.
    degree = _degrees(paths)

    # Thinning splits a crossing into forks that lie within each other's discs. They are one junction.
    def is_within_junction(path: Ints) -> bool:
        first, last = path[0], path[-1]
        discs = skeleton.radius[first] + skeleton.radius[last] + 1
        return degree[first] > 2 and degree[last] > 2 and _is_shorter(skeleton, path, discs)

    within = [is_within_junction(path) for path in paths]
    joins = [(path[0], path[-1]) for path, inner in zip(paths, within, strict=True) if inner]
    junction = _components(np.array(joins, int).reshape(-1, 2), count)

    def node(pixel: int) -> int | None:
        return int(junction[pixel]) if degree[pixel] > 1 else None

    kept = (path for path, inner in zip(paths, within, strict=True) if not inner)
    return [Branch(path, (node(path[0]), node(path[-1]))) for path in kept], crack


def _trace(links: Ints, count: int) -> list[Ints]:
    """Walk from each end and junction to the next, then round each plain loop."""
    # A pixel with two neighbours leads from one to their sum less that one.
    degree, neighbours = np.zeros((2, count), np.int32)
    for here, there in (links.T, links.T[::-1]):
        np.add.at(degree, here, np.int32(1))
        np.add.at(neighbours, here, there)
    unwalked = degree == 2
    starts = np.concatenate([way[~unwalked[way[:, 0]]] for way in (links, links[:, ::-1])])
    sums, ahead = neighbours.data, unwalked.data
    paths: list[Ints] = []

    def walk(previous: int, pixel: int) -> None:
        path = [previous, pixel]
        ahead[previous] = False
        while ahead[pixel]:
            ahead[pixel] = False
            previous, pixel = pixel, sums[pixel] - previous
            path.append(pixel)
        paths.append(np.array(path, np.int32))

    for start, second in starts.tolist():
        if ahead[second] or (degree[second] != 2 and start < second):
            walk(start, second)
    for start, second in links[unwalked[links[:, 0]]].tolist():
        if ahead[start]:
            walk(start, second)
    return paths


def _degrees(paths: list[Ints]) -> Counter[int]:
    """How many paths end at each pixel."""
    return Counter(path.item(end) for path in paths for end in (0, -1))


def _without_spurs(skeleton: Skeleton, paths: list[Ints]) -> list[Ints]:
    """Drop the twigs that a rough outline grows: those that hardly reach out of their junction's disc."""
    degree, spurs = _degrees(paths), defaultdict(list)
    for number, path in enumerate(paths):
        root, tip = (path[0], path[-1]) if degree[path[-1]] == 1 else (path[-1], path[0])
        is_twig = degree[root] > 2 and degree[tip] == 1
        radius = skeleton.radius.item(root)
        # The wider a crack, the further its ragged edges and its corners reach beyond its discs.
        if is_twig and _is_shorter(skeleton, path, 2 * radius + 4 + 0.7 * max(radius - _WIDE_RADIUS_PX, 0)):
            spurs[root].append(number)
    dropped: set[int] = set()
    for root, twigs in spurs.items():
        # A star of nothing but twigs keeps its longest two.
        is_star = len(twigs) == degree[root]
        dropped.update(sorted(twigs, key=lambda twig: len(paths[twig]))[:-2] if is_star else twigs)
    return _merged([path for number, path in enumerate(paths) if number not in dropped]) if dropped else paths


def _without_fringe(skeleton: Skeleton, paths: list[Ints], piece: Ints) -> list[Ints]:
    """Drop the twigs of twigs along a wide, ragged crack: all are near a disc far larger than theirs."""
    radius, degree = skeleton.radius, _degrees(paths)
    wide = np.array(
        [pixel for pixel, ends in degree.items() if ends > 2 and radius[pixel] >= _WIDE_RADIUS_PX]
    )
    if not len(wide):
        return paths
    nodes = np.array(sorted(degree))
    discs, places = (skeleton.points[pixels] @ (1, 1j) for pixels in (wide, nodes))
    disc, node = pairs_within(discs, places, 2 * radius[wide])
    is_near = (np.abs(places[node] - discs[disc]) < 2 * radius[wide[disc]]) & (
        piece[nodes[node]] == piece[wide[disc]]
    )
    fringe = set(nodes[node[is_near & (radius[nodes[node]] < radius[wide[disc]] / 2)]].tolist())
    while True:
        is_twig = [
            path[0] in fringe and path[-1] in fringe and min(degree[path[0]], degree[path[-1]]) == 1
            for path in paths
        ]
        if not any(is_twig):
            return _merged(paths)
        paths = [path for path, twig in zip(paths, is_twig, strict=True) if not twig]
        degree = _degrees(paths)


def _cut_at(paths: list[Ints], pixels: Ints, count: int) -> list[Ints]:
    """Part each path at any of the pixels that lies inside it."""
    is_cut, parts = np.zeros(count, bool), []
    is_cut[pixels] = True
    for path in paths:
        cuts = [0, *(is_cut[path[1:-1]].nonzero()[0] + 1), len(path) - 1]
        parts += [path[start : stop + 1] for start, stop in pairwise(cuts)]
    return parts


def _merged(paths: list[Ints]) -> list[Ints]:
    """Make one path of those that meet end to end with no third."""
    ends = [path.item(end) for path in paths for end in (0, -1)]
    meeting = defaultdict(list)
    for end, pixel in enumerate(ends):
        meeting[pixel].append(end)
    merged = []
    for chain in chains(len(paths), [pair for pair in meeting.values() if len(pair) == 2]):
        first, *others = (paths[end // 2][:: -1 if end % 2 else 1] for end in chain)
        merged.append(np.concatenate([first, *(part[1:] for part in others)]) if others else first)
    return merged


def chains(count: int, pairs: Sequence[Sequence[int]]) -> list[list[int]]:
    """String `count` lines together where their ends are paired. Line `i` has the ends `2i` and `2i + 1`.

    Returns the end by which each line is entered, for each chain in order.
    """
    partner = {one: other for pair in pairs for one, other in (pair, pair[::-1])}
    unwalked, found = [True] * count, []
    for start in sorted(range(2 * count), key=partner.__contains__):  # Rings come last.
        end, chain = start, []
        while end >= 0 and unwalked[end // 2]:
            unwalked[end // 2] = False
            chain.append(end)
            end = partner.get(end ^ 1, -1)
        if chain:
            found.append(chain)
    return found


def _pieces(paths: list[Ints], count: int) -> Ints:
    """For each pixel, one that stands for all those connected to it."""
    ends = np.array([(path.item(0), path.item(-1)) for path in paths], np.int32).reshape(-1, 2)
    piece = _components(ends, count)
    for path in paths:
        piece[path] = piece[path[0]]
    return piece


def _components(links: Ints, count: int) -> Ints:
    """The lowest pixel that each is connected to, given a few `(n, 2)` links."""
    root = np.arange(count, dtype=np.int32)
    higher: dict[int, int] = {}
    for pair in links.tolist():
        low, high = sorted(find_root(higher, pixel) for pixel in pair)
        if low != high:
            higher[high] = low
    root[list(higher)] = [find_root(higher, pixel) for pixel in higher]
    return root


def _is_shorter(skeleton: Skeleton, path: Ints, limit_px: float) -> bool:
    if len(path) > limit_px + 1:
        return False
    points = skeleton.points[path]
    return bool(np.hypot(*(points[1:] - points[:-1]).T).sum() < limit_px)
