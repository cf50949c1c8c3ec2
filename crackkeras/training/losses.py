"""Losses for thin, rare foreground."""

from typing import Any

import keras
from keras import ops

# Added to both sides of Dice's fraction, in pixels. It sets how hard a speck on a sound surface is punished.
_SMOOTHING = 50.0


def crack_planes(labels: Any, probabilities: Any) -> tuple[Any, Any, Any]:
    """The truth, the crack's probability and 1 where a pixel counts, each `(N, H, W)`, 0 where void.

    Labels are `(N, H, W)` or `(N, H, W, 1)`: 0 sound, 1 crack, 255 void.
    """
    probability = ops.cast(probabilities[..., -1], "float32")
    labels = ops.cast(labels[..., -1] if len(labels.shape) == 4 else labels, "float32")
    counted = ops.cast(labels <= 1, "float32")
    return labels * counted, probability * counted, counted


@keras.saving.register_keras_serializable("crackkeras")
class CrackLoss(keras.losses.Loss):
    """Cross-entropy plus Dice on the last channel, leaving out void pixels.

    The defaults are DepthCrackNet's. For a two-class softmax, `bce` is the usual cross-entropy.

    Args:
        bce: The weight of the cross-entropy, averaged over pixels.
        dice: The weight of one Dice loss over the whole batch, in which a crack counts by its area.
        image_dice: The weight of a Dice loss for each image, in which a hairline counts as much as a
            wide crack does, and so does a false alarm on a sound surface.
        alarm: The weight of the logarithm of the area marked in each image that has no crack. Dice stops
            pushing back there once a few hundred pixels are marked, and this does not.
        miss: The weight of the cross-entropy along each image's cracks, whatever the marks' width. Dice
            stops pulling once the network is sure that a crack is none, and this does not.
    """

    def __init__(
        self,
        bce: float = 0.9,
        dice: float = 0.1,
        image_dice: float = 0.0,
        alarm: float = 0.0,
        miss: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"dtype": "float32", **kwargs})
        self.bce, self.dice, self.image_dice, self.alarm, self.miss = bce, dice, image_dice, alarm, miss

    def call(self, y_true: Any, y_pred: Any) -> Any:
        truth, probability, counted = crack_planes(y_true, y_pred)
        entropy = ops.binary_crossentropy(truth, probability) * counted
        entropy, overlap, labelled, marked, pixels = (
            ops.sum(plane, axis=(1, 2))
            for plane in (entropy, truth * probability, truth, probability, counted)
        )
        total = labelled + marked
        return (
            self.bce * entropy / ops.maximum(ops.mean(pixels), 1)
            + self.dice * _dice(ops.sum(overlap), ops.sum(total))
            + self.image_dice * _dice(overlap, total)
            + self.alarm * ops.where(labelled > 0, 0.0, ops.log1p(marked / _SMOOTHING))
            + (self.miss * _missed(truth, y_pred[..., -1:]) if self.miss else 0)
        )

    def get_config(self) -> dict[str, Any]:
        weights = {term: getattr(self, term) for term in ("bce", "dice", "image_dice", "alarm", "miss")}
        return {**super().get_config(), **weights}


def _dice(overlap: Any, total: Any) -> Any:
    return 1 - (2 * overlap + _SMOOTHING) / (total + _SMOOTHING)


def _missed(truth: Any, probability: Any) -> Any:
    """For each image, the mean surprise at the blocks of 4 x 4 px that a crack crosses."""
    crossed, marked = (
        ops.max_pool(plane, 4, 4, padding="same")
        for plane in (truth[..., None], ops.cast(probability, "float32"))
    )
    surprise = -ops.log(marked + 1e-12) * crossed
    return ops.sum(surprise, axis=(1, 2, 3)) / (ops.sum(crossed, axis=(1, 2, 3)) + _SMOOTHING / 4)
