"""From a recipe's ingredients to the examples that a run may learn from, and to its samplers."""

from collections.abc import Callable
from dataclasses import replace
from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np

from crackkeras.data.dataset import SPLITS, Dataset, Split, evenly
from crackkeras.data.sampling import augmentation
from crackkeras.data.sampling.pool import Decoded, decode_all
from crackkeras.data.sampling.samples import Sampler
from crackkeras.data.sets.catalogue import CATALOGUE
from crackkeras.data.sets.origins import repeated_scenes
from crackkeras.data.sets.splits import HELD_OUT, ensure_splits
from crackkeras.errors import InputError
from crackkeras.inference.cores import Cores
from crackkeras.inference.sizes import shrinking
from crackkeras.results.corrections import load_dataset
from crackkeras.training.recipe import Ingredient, Recipe

# Validation after each epoch takes so many samples; the final scores take every photo, whole.
_MOST_VALIDATED = 768
_FEWEST_CROPS = 32


class Portion(NamedTuple):
    """An ingredient, and the photos that it stands for. `published` is whether they are a named set's."""

    ingredient: Ingredient
    dataset: Dataset
    published: bool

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


def open_portions(
    recipe: Recipe, load: Callable[[str], Dataset] = load_dataset, given: Dataset | None = None
) -> list[Portion]:
    """Load a recipe's sets, unless `given`. In a mix, none trains on a scene that any holds out."""

    def opened(name: str) -> Dataset:
        if given is None or name != given.name:
            return load(name)
        return replace(given, train=Split(given.train), val=Split(given.val), test=Split(given.test))

    if not recipe.sets:
        raise InputError(
            f"this recipe names no data; give --dataset a folder or one of {', '.join(CATALOGUE)}"
        )
    datasets = [_split(opened(ingredient.name), ingredient, recipe) for ingredient in recipe.sets]
    if len(datasets) > 1:
        held_out = {example.group for dataset in datasets for example in dataset.val + dataset.test}
        held_out |= repeated_scenes()
        datasets = [
            dataset  # A paper's split leaks by design, and is left as it was dealt.
            if recipe.split == "paper" and ingredient.scored
            else replace(dataset, train=Split(e for e in dataset.train if e.group not in held_out))
            for ingredient, dataset in zip(recipe.sets, datasets, strict=True)
        ]
    for dataset in datasets:
        if not dataset.train:
            raise InputError(f"{dataset.name} has no training photos; give a folder that holds some")
    portions = [
        Portion(ingredient, dataset, ingredient.named and given is None)
        for ingredient, dataset in zip(recipe.sets, datasets, strict=True)
    ]
    if not any(portion.dataset.val for portion in portions if portion.ingredient.scored):
        raise InputError("no photo is left to validate on; give labelled photos of at least three scenes")
    return portions


def training_sampler(
    portions: list[Portion], recipe: Recipe, miner: Callable[[Decoded], Decoded] | None = None
) -> Sampler:
    """Draws from each set by its share. Photos in which `miner` finds false alarms come more often."""
    pools = [
        decode_all(portion.dataset.train, recipe.feeding, portion.ingredient.labels) for portion in portions
    ]
    if not any(len(example.spots) for pool in pools for example in pool):
        raise InputError(
            "no training label has a crack in it; see how they are read with `crackkeras data check`"
        )
    if miner is not None:
        pools = [list(Cores().map(miner, pool)) for pool in pools]
    weights = [np.where([len(example.alarms) for example in pool], recipe.mining, 1) for pool in pools]
    shares = np.concatenate(
        [portion.ingredient.share * own / own.sum() for portion, own in zip(portions, weights, strict=True)]
    )
    ingredients = [portion.ingredient for portion in portions for _ in portion.dataset.train]
    donors = shares * [ingredient.donor for ingredient in ingredients]
    examples = [example for pool in pools for example in pool]
    # A large photo is searched at its own size and shrunk, so it is learnt from at all sizes between.
    smallest = [1 / shrinking(e.pixels.shape) if recipe.feeding.mode == "search" else 1 for e in examples]
    return _sampler(
        recipe,
        examples,
        augmentation=recipe.augmentation,
        shares=shares,
        surfaces=np.array([ingredient.surface for ingredient in ingredients]),
        scales=np.array([own.scale or (low, 1) for own, low in zip(ingredients, smallest, strict=True)]),
        donors=donors if donors.any() else None,
        seed=recipe.seed,
    )


def validation_sampler(portions: list[Portion], recipe: Recipe) -> Sampler:
    """The same plain samples in every epoch, as many from each scored set."""
    splits = [
        portion.dataset.val for portion in portions if portion.ingredient.scored and portion.dataset.val
    ]
    fewest = _FEWEST_CROPS if recipe.feeding.mode != "resize" else 1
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
    if recipe.split == "paper" and ingredient.scored:
        return _paper_split(dataset, ingredient.name, recipe.seed)
    if recipe.split == "folds" and ingredient.scored:
        return _fold(dataset, recipe.fold, recipe.folds)
    return ensure_splits(dataset) if ingredient.scored and dataset.train and not dataset.val else dataset


def _fold(dataset: Dataset, fold: int, folds: int) -> Dataset:
    """Test on one fold of all the photos, and validate on some of the rest. No seed changes the deal."""
    from sklearn.model_selection import GroupKFold, GroupShuffleSplit

    everything = Split(dataset.train + dataset.val + dataset.test)
    # This gives one group to all that show the same surface.
    joined = ensure_splits(replace(dataset, train=everything, val=Split(), test=Split()), val=0, test=0).train
    groups = np.array([example.group for example in joined])
    if (scenes := len(set(groups))) < folds:
        raise InputError(
            f"{dataset.name} has {scenes} separate photos, counting crops and overlapping views as one, "
            f"which is too few for {folds} folds; add photos, or give fewer folds"
        )
    rest, test = list(GroupKFold(folds).split(groups, groups=groups))[fold - 1]
    if len(set(groups[rest])) < 2:
        raise InputError(f"fold {fold} leaves one photo to train and validate on; give more folds")
    train, val = next(
        GroupShuffleSplit(1, test_size=HELD_OUT, random_state=0).split(rest, groups=groups[rest])
    )
    hands = (Split(joined[number] for number in hand) for hand in (rest[train], rest[val], test))
    return replace(dataset, train=next(hands), val=next(hands), test=next(hands))


def _paper_split(dataset: Dataset, name: str, seed: int) -> Dataset:
    """Deal images at random in a paper's proportions. Crops of a photo fall apart."""
    sizes = CATALOGUE[name].paper_split if name in CATALOGUE else None
    if sizes is None:
        raise InputError(
            f"only crack500, deepcrack and merged have a paper's split, not {name}; leave out --split"
        )
    examples = dataset.train + dataset.val + dataset.test
    cuts = (np.cumsum(sizes[:2]) / sum(sizes) * len(examples)).round().astype(int)
    hands = np.split(np.random.default_rng(seed).permutation(len(examples)), cuts)
    train, val, test = (Split(examples[i] for i in sorted(hand)) for hand in hands)
    return replace(dataset, train=train, val=val, test=test)
