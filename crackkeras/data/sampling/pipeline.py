"""A sampler's batches as Keras takes them. This file imports TensorFlow or Keras only when called."""

from typing import Any

from crackkeras.data.sampling.samples import Sampler
from crackkeras.data.sampling.workers import MakeBatch
from crackkeras.inference.cores import core_count


def to_tf(
    sampler: Sampler, steps: int, *, first: int = 0, advance: bool = False, make: MakeBatch | None = None
) -> Any:
    """A parallel, prefetching `tf.data.Dataset` of `steps` uint8 batches, from step `first`.

    With `advance`, each pass over it goes on where the last ended, and so has new samples. `make`
    stands in for `sampler.batch`.
    """
    import tensorflow as tf

    following = first

    def begin_pass() -> int:
        nonlocal following
        start, following = following, following + steps * advance
        return start

    def batch(step: Any) -> tuple[Any, Any]:
        photos, labels = tf.numpy_function(make or sampler.batch, [step], (tf.uint8, tf.uint8))
        shape = (sampler.batch_size, sampler.size, sampler.size)
        return tf.ensure_shape(photos, (*shape, sampler.channels)), tf.ensure_shape(labels, (*shape, 1))

    starts = tf.data.Dataset.range(1).map(lambda _: tf.reshape(tf.py_function(begin_pass, [], tf.int64), []))
    numbers = starts.flat_map(lambda start: tf.data.Dataset.range(start, start + steps))
    batches = numbers.apply(tf.data.experimental.assert_cardinality(steps))
    return batches.map(batch, num_parallel_calls=core_count() + 1).prefetch(tf.data.AUTOTUNE)


def as_floats(batches: Any) -> Any:
    """The batches of `to_tf` in float32, which any loss takes. Ours take bytes, a quarter as much to move."""
    import tensorflow as tf

    return batches.map(lambda *batch: tuple(tf.cast(part, tf.float32) for part in batch))


def to_keras(
    sampler: Sampler, steps: int, *, first: int = 0, advance: bool = False, make: MakeBatch | None = None
) -> Any:
    """`to_tf` on the TensorFlow backend; on another, a `keras.utils.PyDataset` of the same batches."""
    import keras

    if keras.backend.backend() == "tensorflow":
        return to_tf(sampler, steps, first=first, advance=advance, make=make)

    class Batches(keras.utils.PyDataset):
        start = first

        def __len__(self) -> int:
            return steps

        def __getitem__(self, step: int) -> tuple[Any, Any]:
            return (make or sampler.batch)(self.start + step)

        def on_epoch_end(self) -> None:
            self.start += steps * advance

    return Batches(workers=core_count() + 1)
