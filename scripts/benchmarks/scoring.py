"""Time the scoring of 1,000 mask pairs beside scikit-learn, and show how memory follows the set's size."""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import confusion_matrix

from crackkeras import evaluate
from crackkeras.scoring.counts import Counts, count

PAIRS, SIDE = 1000, 448
Masks = list[NDArray[Any]]


def draw_pairs() -> tuple[Masks, Masks]:
    """A wandering line, and a prediction of it that is a little off."""
    random, (found, truth) = np.random.default_rng(0), np.zeros((2, PAIRS, SIDE, SIDE), np.uint8)
    for prediction, label in zip(found, truth, strict=True):
        line = np.column_stack([np.linspace(0, SIDE, 30), SIDE / 2 + random.normal(0, 12, 30).cumsum()])
        for canvas, points in ((label, line), (prediction, line + random.normal(0, 2, line.shape))):
            cv2.polylines(canvas, [points.astype(np.int32)], False, 1, int(random.integers(3, 14)))
    return list(found.view(bool)), list(truth.view(bool))


def scikit_learn(found: Masks, truth: Masks) -> float:
    """One confusion matrix for each pair, which is less work than a call for each score."""
    matrices = (confusion_matrix(t.ravel(), f.ravel()) for f, t in zip(found, truth, strict=True))
    _, fp, fn, tp = np.sum(list(matrices), axis=0).ravel()
    return float(2 * tp / (2 * tp + fp + fn))


def copies(masks: Masks, size: int) -> Iterator[NDArray[Any]]:
    return (mask.copy() for mask in islice(cycle(masks), size))


def main() -> None:
    found, truth = draw_pairs()
    ways: dict[str, Callable[[], float]] = {
        "scikit-learn confusion_matrix": lambda: scikit_learn(found, truth),
        "pooled scores": lambda: sum(map(count, found, truth, strict=True), Counts()).f1,
        "pooled scores and their intervals": lambda: evaluate(found, truth, quick=True)["f1"],
        "every score": lambda: evaluate(found, truth)["f1"],
    }
    print(f"{PAIRS:,} pairs of {SIDE}x{SIDE} masks")
    times = []
    for name, way in ways.items():
        wall, cpu = time.perf_counter(), time.process_time()
        f1 = way()
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
        speed = f"{times[0][0] / times[-1][0]:5.1f}x"
        print(f"{name:<36}{times[-1][0]:7.2f} s {speed}  CPU {times[-1][1]:6.2f} s  F1 {f1:.6f}")
    for size in (100, 1000, 10_000):
        tracemalloc.start()
        sum(map(count, copies(found, size), copies(truth, size), strict=True), Counts())
        pooled = tracemalloc.get_traced_memory()[1] / 2**20
        evaluate(copies(found, size), copies(truth, size), quick=True).to_json()
        with_intervals = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        print(f"peak memory for {size:>6,} pairs: {pooled:.1f} MiB, and {with_intervals:.1f} with intervals")


if __name__ == "__main__":
    main()
