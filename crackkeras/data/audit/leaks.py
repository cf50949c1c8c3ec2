"""Finding photos that show the same piece of surface, however they were turned, cropped or lit.

Each photo is reduced to a small square and its strongest SIFT features. One approximate nearest-neighbour
index over all features proposes a few partners for each photo, so time grows about linearly. A pair counts
only if an affine map lines up its features and the pixels under that map correlate.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from crackkeras.bars import with_bar
from crackkeras.inference.cores import core_count
from crackkeras.media.photos import read_photo

SIDE = 224
FEATURES = 128
INDEX_DIMENSIONS = 32
NEIGHBOURS = 6
PARTNERS = 8
MIN_INLIERS = 5
MIN_OVERLAP = 0.1
MIN_CORRELATION = 0.4
WORKERS = min(core_count(), 8)

# A SIFT descriptor is 4 rows by 4 columns by 8 directions. A mirror reverses the rows and the directions.
_MIRRORED = np.arange(128).reshape(4, 4, 8)[::-1, :, -np.arange(8)].ravel()


@dataclass(frozen=True)
class Look:
    """What is kept of a photo for matching: about 30 kB."""

    thumbnail: NDArray[np.uint8]
    points: NDArray[np.float32]
    descriptors: NDArray[np.uint8]


@dataclass(frozen=True)
class SameSurface:
    """Two photos, by their places in a list, and how well their shared part correlates."""

    first: int
    second: int
    correlation: float


def looks_of(photos: Sequence[Path]) -> list[Look]:
    with ThreadPoolExecutor(WORKERS) as pool:
        return list(
            with_bar(pool.map(lambda photo: look_of(read_photo(photo)), photos), "Reading", len(photos))
        )


def find_matches(looks: Sequence[Look], sides: Sequence[str]) -> list[SameSurface]:
    """The pairs that show the same surface, among photos on different `sides`, such as splits."""
    side_numbers = np.unique(sides, return_inverse=True)[1]
    # Exact copies are matched outright, as they may have too little texture for features.
    firsts: dict[bytes, int] = {}
    copies = {(firsts.setdefault(look.thumbnail.tobytes(), i), i) for i, look in enumerate(looks)}
    matches = [SameSurface(a, b, 1.0) for a, b in sorted(copies) if sides[a] != sides[b]]
    with threadpool_limits(1, "blas"):  # The products are so small that threads only wait for each other.
        pairs = sorted(_candidate_pairs(looks, side_numbers) - copies)
        matches += [
            SameSurface(a, b, likeness(looks[a], looks[b]))
            for a, b in with_bar(pairs, "Comparing", len(pairs))
        ]
    return [match for match in matches if match.correlation >= MIN_CORRELATION]


def connected(links: Sequence[tuple[str, str]]) -> dict[str, str]:
    """For each linked name, the first in order of all those that a chain of links joins it to."""
    from scipy.cluster.hierarchy import DisjointSet

    sets = DisjointSet(name for link in links for name in link)
    for link in links:
        sets.merge(*link)
    return {name: leader for names in sets.subsets() for leader in [min(names)] for name in names}


def look_of(photo: NDArray[np.uint8]) -> Look:
    """Describe an RGB photo. Making it square undoes any stretching of the whole picture."""
    grey = cv2.resize(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    thumbnail = np.asarray(cv2.resize(grey, (SIDE // 2, SIDE // 2), interpolation=cv2.INTER_AREA), np.uint8)
    sift = cv2.SIFT.create(nfeatures=3 * FEATURES, contrastThreshold=0.005)
    found, descriptors = sift.detectAndCompute(grey, _content(grey))
    if not found:
        return Look(thumbnail, np.empty((0, 2), np.float32), np.empty((0, 128), np.uint8))
    strongest = np.argsort([-point.response * point.size for point in found], kind="stable")[:FEATURES]
    points = np.array([point.pt for point in found], np.float32)[strongest] / 2 - 0.25
    return Look(thumbnail, points.astype(np.float32), descriptors[strongest].astype(np.uint8))


def _candidate_pairs(looks: Sequence[Look], sides: NDArray[Any]) -> set[tuple[int, int]]:
    """For each photo, the few others that hold the nearest neighbours of its features."""
    counts = [len(look.points) for look in looks]
    if np.count_nonzero(counts) < 2 or sum(counts) <= NEIGHBOURS:
        return set()
    owners = np.repeat(np.arange(len(looks)), counts)
    sample = np.concatenate([_upright(look) for look in looks[:: 1 + len(looks) // 200]] + [np.eye(128)])
    axes = np.linalg.eigh(np.cov(sample.T))[1][:, -INDEX_DIMENSIONS:].astype(np.float32)
    features = np.concatenate([_upright(look) @ axes for look in looks])
    cv2.setRNGSeed(0)
    index = cv2.flann.Index(features, {"algorithm": 1, "trees": 2})
    pairs = set()
    for number, own in with_bar(
        enumerate(np.split(features, np.cumsum(counts)[:-1])), "Searching", len(looks)
    ):
        if not len(own):
            continue
        nearest, squares = map(np.asarray, index.knnSearch(own, NEIGHBOURS + 1, params={"checks": 48}))
        # A neighbour counts for as much as it is nearer than the last one, which stands for chance.
        weights = 1.01 - squares / np.maximum(squares[:, -1:], 1e-6)
        across = sides[owners[nearest]] != sides[number]
        others, places = np.unique(owners[nearest][across], return_inverse=True)
        votes = np.bincount(places, weights[across] ** 2)
        pairs |= {
            (min(number, other), max(number, other))
            for other in others[np.argsort(-votes)[:PARTNERS]].tolist()
        }
    return pairs


def likeness(first: Look, second: Look) -> float:
    """The correlation of two photos' fine texture where they overlap; 0 if they cannot be lined up."""
    return max((_correlation(first, second, warp) for warp in _alignments(first, second)), default=0.0)


def _content(grey: NDArray[Any]) -> NDArray[np.uint8]:
    """Leave out the flat fill that rotation and padding add, since its edges all look alike."""
    square = np.ones((3, 3), np.uint8)
    flat = (cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, square) == 0) | (cv2.dilate(grey, square) < 6)
    count, regions = cv2.connectedComponents(flat.astype(np.uint8))
    edge = np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])
    is_fill = np.bincount(edge, minlength=count) > len(grey) // 10
    fill = is_fill[regions] & flat
    if fill.mean() > 0.6:  # A plain surface, not a fill.
        return np.ones(grey.shape, np.uint8)
    return np.asarray(1 - cv2.dilate(fill.astype(np.uint8), square, iterations=len(grey) // 32), np.uint8)


def _rooted(look: Look) -> NDArray[np.float32]:
    """RootSIFT: unit vectors whose distances tell features apart better than SIFT's own."""
    histograms = look.descriptors.astype(np.float32)
    return np.asarray(np.sqrt(histograms / np.maximum(histograms.sum(1, keepdims=True), 1)))


def _upright(look: Look) -> NDArray[np.float32]:
    """Of each descriptor and its mirror image, the one that is heavier above, so that flips look alike."""
    rooted = _rooted(look)
    heavier_below = rooted[:, :64].sum(1) < rooted[:, 64:].sum(1)
    return np.where(heavier_below[:, None], rooted[:, _MIRRORED], rooted)


def _alignments(first: Look, second: Look) -> Iterator[NDArray[Any]]:
    """Affine maps from the first thumbnail to the second that enough features agree on."""
    ours, theirs = _rooted(first), _rooted(second)
    if min(len(ours), len(theirs)) < MIN_INLIERS:
        return
    for descriptors in (theirs, theirs[:, _MIRRORED]):
        distances = 2 - 2 * ours @ descriptors.T
        nearest = distances.argmin(1)
        best, next_best = np.partition(distances, 1, axis=1)[:, :2].T
        good = (best < 0.75 * next_best) & (distances.argmin(0)[nearest] == np.arange(len(ours)))
        if good.sum() < MIN_INLIERS:
            continue
        warp, inliers = cv2.estimateAffine2D(
            first.points[good], second.points[nearest[good]], ransacReprojThreshold=1.5, maxIters=200
        )
        if warp is not None and inliers.sum() >= MIN_INLIERS and np.isfinite(warp).all():
            longest, shortest = np.linalg.svd(warp[:, :2], compute_uv=False)
            if shortest > 0.2 and longest < min(5, 2.5 * shortest):
                yield warp


def _correlation(first: Look, second: Look, warp: NDArray[Any]) -> float:
    if abs(np.linalg.det(warp[:, :2])) > 1:  # Compare at the scale of the photo that shows less detail.
        first, second, warp = second, first, cv2.invertAffineTransform(warp)
    size = second.thumbnail.shape
    moved = cv2.warpAffine(first.thumbnail, warp, size, borderMode=cv2.BORDER_REFLECT)
    shared = np.logical_and(cv2.warpAffine(_content(first.thumbnail), warp, size), _content(second.thumbnail))
    if shared.mean() < MIN_OVERLAP:
        return 0.0
    ours, theirs = _texture(moved)[shared], _texture(second.thumbnail)[shared]
    return float(ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-6))


def _texture(grey: NDArray[Any]) -> NDArray[np.float32]:
    """Fine detail at even contrast, so that one dark line in both photos cannot make them correlate."""
    levels = grey.astype(np.float32)
    detail = cv2.GaussianBlur(levels, (0, 0), 0.8) - cv2.GaussianBlur(levels, (0, 0), 2.5)
    return np.asarray(detail / np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), 3) + 0.05), np.float32)
