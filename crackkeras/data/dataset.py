"""What a labelled set is, wherever it came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crackkeras.errors import InputError, check_kinds

SPLITS = ("train", "val", "test")


@dataclass(frozen=True)
class Example:
    """One photo and the way to its label.

    Attributes:
        name: Unique within its split.
        photo: The photo's file, for `media.photos.read_photo`.
        read_label: Returns uint8 `(H, W)` of the upright photo's size: 0 sound, 1 crack, 255 void.
            It can be pickled.
        group: The source photo. Crops and altered copies of one photo share it.
        source: The collection that the photo first appeared in.
        alarms: The x, y of some pixels that were taken for cracks and are none. Training returns to them.
    """

    name: str
    photo: Path
    read_label: Callable[[], NDArray[np.uint8]]
    group: str
    source: str = ""
    alarms: tuple[tuple[int, int], ...] = ()


class Split(tuple[Example, ...]):
    """The examples of one part of a set, in a fixed order."""

    __slots__ = ()

    def to_tf(
        self,
        *,
        size: int = 256,
        batch_size: int = 32,
        channels: int = 3,
        resize: bool = False,
        augment: bool = True,
        seed: int = 0,
    ) -> Any:
        """A `tf.data.Dataset` for `model.fit`. One pass is an epoch of about one sample for each photo.

        A batch is float32 photos `(N, size, size, channels)` of levels 0 to 255, and float32 labels
        `(N, size, size, 1)`: 0 sound, 1 crack, and 255 void, which `CrackLoss` and our metrics leave out.

        Args:
            channels: 3 for RGB, which `depthcracknet()` takes too, or 1 for grey.
            resize: Whether to stretch whole photos to the square, as DepthCrackNet's paper does, and not
                to crop them.
            augment: Whether each epoch draws new samples, flipped, turned and relit. If not, it takes each
                photo once and alike, as validation needs, and fills its last batch with void labels.
        """
        from crackkeras.data.sampling import augmentation, pipeline, pool, samples
        from crackkeras.inference.card import Feeding

        check_kinds(
            Integral, "a whole number", size=size, batch_size=batch_size, channels=channels, seed=seed
        )
        if not self:
            raise InputError("this split has no photos; use another, or run `crackkeras data split`")
        sampler = samples.Sampler(
            examples=pool.decode_all(self, Feeding("resize" if resize else "tiles", size)),
            size=size,
            batch_size=batch_size,
            channels=channels,
            augmentation=augmentation.MILD if augment else augmentation.NONE,
            shares=np.ones(len(self)) if augment else None,
            count=None if augment else len(self),
            seed=seed,
        )
        return pipeline.as_floats(pipeline.to_tf(sampler, -(-len(self) // batch_size), advance=augment))


def evenly(examples: Sequence[Example], most: int) -> list[Example]:
    """At most so many of the examples, evenly spaced."""
    count = min(most, len(examples))
    return [examples[number * len(examples) // count] for number in range(count)]


@dataclass(frozen=True)
class Dataset:
    """A labelled set in three parts, any of which may be empty."""

    name: str
    train: Split
    val: Split
    test: Split
    terms: str = "as your own data"
