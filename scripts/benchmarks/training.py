"""The input pipeline alone, and each network's training step and forward pass in Keras."""

import argparse
import time
import timeit
from functools import partial

import cv2
import numpy as np

from crackkeras.data.sampling.pipeline import to_tf
from crackkeras.data.sampling.workers import in_processes
from crackkeras.inference.cores import core_count
from crackkeras.models.registry import build
from crackkeras.training import loop
from crackkeras.training.folding import Folded
from crackkeras.training.losses import CrackLoss
from crackkeras.training.recipe import load_recipe
from crackkeras.training.sets import open_portions, training_sampler

BATCHES = {"hairlinenet": 8, "depthcracknet": 8, "swin_denseaspp": 1}


def pipeline(dataset: str) -> None:
    recipe = load_recipe("hairlinenet", {"sets": [{"name": dataset}]})
    sampler = training_sampler(open_portions(recipe), recipe)
    cv2.setNumThreads(1)
    steps = 100
    with in_processes(sampler.batch, core_count()) as make:
        ways = {
            "one thread": map(sampler.batch, range(steps)),
            "tf.data on threads": to_tf(sampler, steps),
            f"tf.data on {core_count()} processes": to_tf(sampler, steps, make=make),
        }
        for name, batches in ways.items():
            start = time.perf_counter()
            crops = sum(len(photos) for photos, _ in batches)
            print(f"input pipeline, {name}: {crops / (time.perf_counter() - start):.0f} crops a second")


def network(name: str) -> None:
    recipe, count = load_recipe(name), BATCHES[name]
    photos = np.random.default_rng(0).uniform(
        0, 255, (count, recipe.size, recipe.size, recipe.feeding.channels)
    )
    with loop.on_devices(loop.gpus()):
        model = build(name, {}, size=recipe.size, pretrained=False)
        folded, labels = Folded(model), (photos[..., :1] > 250).astype("float32")
        for each in (model, folded):
            each.compile("adam", CrackLoss())
        calls = {
            "training": partial(model.train_on_batch, photos, labels),
            "training with folded norms": partial(folded.train_on_batch, photos, labels),
            "predicting": partial(model.predict_on_batch, photos),
        }
        for job, call in calls.items():
            rate = count / min(timeit.repeat(call, number=1, repeat=3))
            print(f"{name}, {job} at {recipe.size} px: {rate:.1f} samples a second")


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("networks", nargs="*", default=list(BATCHES))
    options.add_argument("--dataset", default="rendered")
    given = options.parse_args()
    pipeline(given.dataset)
    for each in given.networks:
        network(each)
