"""Training sample number *i*, as one seeded function that every backend shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from crackkeras.data.rendering.brush import Pixels, log_uniform
from crackkeras.data.rendering.cracks import add_crack, add_gap, add_smooth_crack, is_smooth
from crackkeras.data.rendering.lifting import lift_crack
from crackkeras.data.rendering.lookalikes import add_lookalike
from crackkeras.data.rendering.markings import add_graffiti, add_ruler
from crackkeras.data.sampling.augmentation import Augmentation, crop, random_view, relight
from crackkeras.data.sampling.pool import Decoded
from crackkeras.inference.tiling import to_channels
from crackkeras.media.masks import VOID


@dataclass(frozen=True, kw_only=True)
class Sampler:
    """Makes square samples from decoded examples.

    Attributes:
        shares: How often each example is drawn, in any unit. None takes them in turn.
        surfaces: Whether cracks may be drawn on each example. None allows it on all.
        scales: For each example, a range of magnifications `(low, high)` on top of the augmentation's zoom.
        donors: How often each example gives a crack to be lifted, in any unit. None lifts none.
        count: The number of samples, if it is limited. Any past it are wholly void, so that a last batch
            keeps its shape and nothing is compiled again.
    """

    examples: Sequence[Decoded]
    size: int
    batch_size: int
    channels: int = 3
    augmentation: Augmentation
    shares: Pixels | None = None
    surfaces: Pixels | None = None
    scales: Pixels | None = None
    donors: Pixels | None = None
    count: int | None = None
    seed: int = 0

    def sample(self, number: int) -> tuple[Pixels, Pixels]:
        """A photo, uint8 `(size, size, channels)`, and its labels, uint8 `(size, size, 1)`."""
        rng, how = np.random.default_rng([self.seed, number]), self.augmentation
        drawn = self._draw(number, rng)
        photo, labels = self._cut(drawn, how.on_cracks, how.on_alarms, rng)
        if rng.random() < how.lookalikes:
            photo = add_lookalike(photo, rng)
        if how.graffiti and rng.random() < how.graffiti:
            photo, hidden = add_graffiti(photo, rng)
            labels[hidden & (labels == 1)] = VOID
        photo, crack = self._cracked(photo, self.surfaces is None or self.surfaces[drawn], rng)
        labels[crack] = 1
        if how.rulers and rng.random() < how.rulers:
            photo, hidden = add_ruler(photo, rng)
            labels[hidden] = 0
        if self.count is not None and number >= self.count:
            labels[:] = VOID
        return to_channels(relight(photo, how, rng), self.channels), labels[..., None]

    def batch(self, step: int) -> tuple[Pixels, Pixels]:
        """The stacked photos and labels of one step."""
        first = int(step) * self.batch_size
        photos, labels = zip(*map(self.sample, range(first, first + self.batch_size)), strict=True)
        return np.stack(photos), np.stack(labels)

    def _draw(self, number: int, rng: Generator) -> int:
        if self.shares is None:
            return number % len(self.examples)
        return int(self._running_shares.searchsorted(rng.random()))

    def _cut(self, drawn: int, on_cracks: float, on_alarms: float, rng: Generator) -> tuple[Pixels, Pixels]:
        pixels, spots, alarms = self.examples[drawn]
        view = random_view(self.augmentation, rng)
        if self.scales is not None and (self.scales[drawn] != 1).any():
            view = view / log_uniform(rng, *self.scales[drawn])
        if len(alarms) and rng.random() < on_alarms:
            spots, on_cracks = alarms, 1
        if len(spots) and rng.random() < on_cracks:
            spot = spots[rng.integers(len(spots))] + view @ rng.uniform(-0.4, 0.4, 2) * self.size
        else:
            spot = rng.random(2) * pixels.shape[1::-1]
        return crop(pixels, view, self.size, spot)

    def _cracked(self, photo: Pixels, surface: bool, rng: Generator) -> tuple[Pixels, Pixels]:
        """The photo with at most one crack added, and where that is."""
        how = self.augmentation
        if rng.random() < how.rendered_cracks and surface:
            return add_crack(photo, rng)
        if how.smooth_cracks and rng.random() < how.smooth_cracks and surface and is_smooth(photo):
            return add_smooth_crack(photo, rng)
        if how.gaps and rng.random() < how.gaps and surface:
            return add_gap(photo, rng)
        if how.lifted_cracks and self.donors is not None and rng.random() < how.lifted_cracks:
            donor, labels = self._cut(int(self._running_donors.searchsorted(rng.random())), 1, 0, rng)
            return lift_crack(photo, donor, labels == 1)
        return photo, np.zeros(photo.shape[:2], bool)

    @cached_property
    def _running_shares(self) -> Pixels:
        return _running(np.asarray(self.shares))

    @cached_property
    def _running_donors(self) -> Pixels:
        return _running(np.asarray(self.donors))


def _running(shares: Pixels) -> Pixels:
    running = np.cumsum(shares)
    return np.asarray(running / running[-1])
