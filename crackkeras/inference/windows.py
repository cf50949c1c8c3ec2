"""A network over chosen tiles of a photo. Overlapping tiles fade into each other, and so leave no seam."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crackkeras.inference.card import Feeding
from crackkeras.inference.tiling import Mapper, Network, Tile, plan_tiles, run_padded

Probability = NDArray[np.float32]
Span = tuple[int, int]


@dataclass(frozen=True)
class Fed:
    """A network, and how photos reach it."""

    network: Network
    feeding: Feeding


class Blend:
    """The probabilities of one photo so far. They are 0 where no tile has been run.

    Attributes:
        waiting: The tiles that have not been run.
    """

    def __init__(self, fed: Fed, photo: NDArray[np.uint8], mapper: Mapper = map) -> None:
        self._fed, self._photo, self._mapper = fed, photo, mapper
        self.waiting = list(plan_tiles(photo.shape[0], photo.shape[1], fed.feeding))
        self.probability: Probability = np.zeros(photo.shape[:2], np.float32)
        self._weights = [
            _fades(
                length, {(t.seen[axis].start, t.seen[axis].stop) for t in self.waiting}, fed.feeding.margin
            )
            for axis, length in enumerate(photo.shape[:2])
        ]

    def run(self, tiles: Iterable[Tile]) -> None:
        """Add these tiles, which must be waiting."""
        chosen = list(tiles)
        self.waiting = [tile for tile in self.waiting if tile not in chosen]
        for tile, part in zip(chosen, self._mapper(self._faded, chosen), strict=True):
            self.probability[tile.seen] += part

    def follow(self, least: float, fewest_px: int) -> None:
        """Run each tile into which a mark reaches, until every mark has ended."""
        while reached := [
            tile
            for tile in self.waiting
            if np.count_nonzero(self.probability[tile.seen] >= least) >= fewest_px
        ]:
            self.run(reached)

    def _faded(self, tile: Tile) -> Probability:
        down, across = (
            own[side.start, side.stop] for own, side in zip(self._weights, tile.seen, strict=True)
        )
        part = run_padded(self._fed.network, self._photo[tile.seen], self._fed.feeding) * down[:, None]
        part *= across
        return part


def _fades(length: int, spans: set[Span], margin: int) -> dict[Span, Probability]:
    """Each span's weights, which rise smoothly from its ends. At each pixel, all the spans' add up to 1."""
    weights, total = {}, np.zeros(length, np.float32)
    for start, stop in sorted(spans):
        at = np.arange(stop - start, dtype=np.float32) + 0.5
        rise = np.minimum(np.minimum(at, at[::-1]) / max(2 * margin, 1), 1)
        weights[start, stop] = rise * rise * (3 - 2 * rise)
        total[start:stop] += weights[start, stop]
    return {span: weight / total[slice(*span)] for span, weight in weights.items()}
