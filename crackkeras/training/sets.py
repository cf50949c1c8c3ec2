"""From a recipe's ingredients to the examples that a run may learn from, and to its samplers."""

from collections.abc import Callable
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from crackkeras.data.dataset import SPLITS, Dataset, Split, evenly
from crackkeras.data.sampling import augmentation
from crackkeras.data.sampling.pool import Decoded, decode_all
from crackkeras.data.sampling.samples import Sampler
from crackkeras.data.sets.catalogue import CATALOGUE
from crackkeras.data.sets.loading import load_dataset
from crackkeras.data.sets.origins import repeated_scenes
from crackkeras.data.sets.splits import ensure_splits
from crackkeras.errors import InputError
from crackkeras.inference.cores import Cores
from crackkeras.training.recipe import Ingredient, Recipe

# Validation after each epoch takes so many samples; the final scores take every photo, whole.
_MOST_VALIDATED = 768
_FEWEST_CROPS = 32


class Part(NamedTuple):
    """An ingredient, and the photos that it stands for."""

    ingredient: Ingredient
    dataset: Dataset

    def describe(self) -> dict[str, Any]:
        """What a card says of it."""
        entry = CATALOGUE.get(self.ingredient.name)
        return {
            "name": self.dataset.name,
            "sources": sorted({example.source for example in self.dataset.train} - {""}),
            "photos": {split: len(getattr(self.dataset, split)) for split in SPLITS},
            "credit": entry.credit if entry else None,
            "terms": self.dataset.terms,
        }


def open_parts(recipe: Recipe, data_dir: str | Path | None, crack_label: str | None) -> list[Part]:
    """Load a recipe's sets. In a mix, a scene that any set holds out is trained on by none."""
    if not recipe.sets:
        raise InputError(
            f"this recipe names no data; give --dataset a folder or one of {', '.join(CATALOGUE)}"
        )
    datasets = [
        _split(load_dataset(ingredient.name, data_dir=data_dir, crack_label=crack_label), ingredient, recipe)
        for ingredient in recipe.sets
    ]
    if len(datasets) > 1:
        held_out = {example.group for dataset in datasets for example in dataset.val + dataset.test}
        held_out |= repeated_scenes()
        datasets = [replace(d, train=Split(e for e in d.train if e.group not in held_out)) for d in datasets]
    for dataset in datasets:
        if not dataset.train:
            raise InputError(f"{dataset.name} has no training photos; give a folder that holds some")
    parts = list(map(Part, recipe.sets, datasets))
    if not any(part.dataset.val for part in parts if part.ingredient.scored):
        raise InputError("no photo is left to validate on; give labelled photos of at least three scenes")
    return parts


def training_sampler(
    parts: list[Part], recipe: Recipe, miner: Callable[[Decoded], Decoded] | None = None
) -> Sampler:
    """Draws from each set by its share. Photos in which `miner` finds false alarms come more often."""
    pools = [decode_all(part.dataset.train, recipe.feeding, part.ingredient.labels) for part in parts]
    if not any(len(example.spots) for pool in pools for example in pool):
        raise InputError(
            "no training label has a crack in it; see how they are read with `crackkeras data check`"
        )
    if miner is not None:
        pools = [list(Cores().map(miner, pool)) for pool in pools]
    weights = [np.where([len(example.alarms) for example in pool], recipe.mining, 1) for pool in pools]
    shares = np.concatenate(
        [part.ingredient.share * own / own.sum() for part, own in zip(parts, weights, strict=True)]
    )
    ingredients = [part.ingredient for part in parts for _ in part.dataset.train]
    donors = shares * [ingredient.donor for ingredient in ingredients]
    return _sampler(
        recipe,
        [example for pool in pools for example in pool],
        augmentation=recipe.augmentation,
        shares=shares,
        surfaces=np.array([ingredient.surface for ingredient in ingredients]),
        scales=np.array([ingredient.scale for ingredient in ingredients]),
        donors=donors if donors.any() else None,
        seed=recipe.seed,
    )


def validation_sampler(parts: list[Part], recipe: Recipe) -> Sampler:
    """The same plain samples in every epoch, as many from each scored set."""
    splits = [part.dataset.val for part in parts if part.ingredient.scored and part.dataset.val]
    fewest = _FEWEST_CROPS if recipe.feeding.mode == "tiles" else 1
    each = min(max(fewest, *map(len, splits)), _MOST_VALIDATED // len(splits))
    examples: list[Decoded] = []
    for split in splits:
        examples += islice(cycle(decode_all(evenly(split, each), recipe.feeding)), each)
    return _sampler(recipe, examples, augmentation=augmentation.NONE, count=len(examples))


def _sampler(recipe: Recipe, examples: list[Decoded], **how: Any) -> Sampler:
    channels = recipe.feeding.channels
    return Sampler(
        examples=examples, size=recipe.size, batch_size=recipe.batch_size, channels=channels, **how
    )


def _split(dataset: Dataset, ingredient: Ingredient, recipe: Recipe) -> Dataset:
    if ingredient.sources:
        train, val, test = (
            Split(e for e in getattr(dataset, split) if e.source in ingredient.sources) for split in SPLITS
        )
        dataset = replace(dataset, train=train, val=val, test=test)
    if ingredient.most:
        dataset = replace(dataset, train=Split(evenly(dataset.train, ingredient.most)))
    if recipe.split == "paper":
        return _paper_split(dataset, ingredient.name, recipe.seed)
    return ensure_splits(dataset) if ingredient.scored and dataset.train and not dataset.val else dataset


def _paper_split(dataset: Dataset, name: str, seed: int) -> Dataset:
    """Deal images at random in the proportions of DepthCrackNet's Table 4. Crops of a photo fall apart."""
    sizes = CATALOGUE[name].paper_split if name in CATALOGUE else None
    if sizes is None:
        raise InputError(f"only crack500 and deepcrack have a paper's split, not {name}; leave out --split")
    examples = dataset.train + dataset.val + dataset.test
    cuts = (np.cumsum(sizes[:2]) / sum(sizes) * len(examples)).round().astype(int)
    hands = np.split(np.random.default_rng(seed).permutation(len(examples)), cuts)
    train, val, test = (Split(examples[i] for i in sorted(hand)) for hand in hands)
    return replace(dataset, train=train, val=val, test=test)
