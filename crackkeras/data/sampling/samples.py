"""Training sample number *i*, as one seeded function that every backend shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crackkeras.data.rendering.brush import Pixels
from crackkeras.data.rendering.cracks import add_crack, add_smooth_crack, is_smooth
from crackkeras.data.rendering.lookalikes import add_lookalike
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
    count: int | None = None
    seed: int = 0

    def sample(self, number: int) -> tuple[Pixels, Pixels]:
        """A photo, uint8 `(size, size, channels)`, and its labels, uint8 `(size, size, 1)`."""
        rng, how = np.random.default_rng([self.seed, number]), self.augmentation
        drawn = (
            number % len(self.examples)
            if self.shares is None
            else self._running_shares.searchsorted(rng.random())
        )
        pixels, spots = self.examples[int(drawn)]
        view = random_view(how, rng)
        if len(spots) and rng.random() < how.on_cracks:
            spot = spots[rng.integers(len(spots))] + view @ rng.uniform(-0.4, 0.4, 2) * self.size
        else:
            spot = rng.random(2) * pixels.shape[1::-1]
        photo, labels = crop(pixels, view, self.size, spot)
        if rng.random() < how.lookalikes:
            photo = add_lookalike(photo, rng)
        surface = self.surfaces is None or self.surfaces[drawn]
        if rng.random() < how.rendered_cracks and surface:
            photo, crack = add_crack(photo, rng)
            labels[crack] = 1
        elif how.smooth_cracks and rng.random() < how.smooth_cracks and surface and is_smooth(photo):
            photo, crack = add_smooth_crack(photo, rng)
            labels[crack] = 1
        if self.count is not None and number >= self.count:
            labels[:] = VOID
        return to_channels(relight(photo, how, rng), self.channels), labels[..., None]

    def batch(self, step: int) -> tuple[Pixels, Pixels]:
        """The stacked photos and labels of one step."""
        first = int(step) * self.batch_size
        photos, labels = zip(*map(self.sample, range(first, first + self.batch_size)), strict=True)
        return np.stack(photos), np.stack(labels)

    @cached_property
    def _running_shares(self) -> Pixels:
        running = np.cumsum(np.asarray(self.shares))
        return np.asarray(running / running[-1])
