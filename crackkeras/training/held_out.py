"""The photos that a finished run held out, found again from its card."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from crackkeras.data.dataset import SPLITS, Dataset, Example
from crackkeras.errors import InputError
from crackkeras.evaluation.truth import choose_split
from crackkeras.inference.bundle import Bundle
from crackkeras.training.recipe import Ingredient, Recipe
from crackkeras.training.sets import open_portions


def held_out(
    bundle: Bundle, given: Dataset | None, load: Callable[[str], Dataset]
) -> dict[tuple[str, str], list[Example]]:
    """The examples to score a bundle on, by set and split: of the sets that it reports, or of one `given`."""
    card, found = bundle.card, {}
    own = [
        Ingredient(name=entry["name"], sources=tuple(entry.get("sources", ())), most=entry.get("most"))
        for entry in card.recipe.get("sets", ())
        if entry.get("scored", True) and (given is None or Path(entry["name"]).name == given.name)
    ]
    if not own:
        if given is None:
            raise InputError(f"the card of {bundle.folder.name} names no set; give --dataset")
        examples, about = choose_split(given, None, [card])
        return {(given.name, about["split"]): examples}
    dealing = {name: card.recipe[name] for name in ("split", "seed", "folds", "fold") if name in card.recipe}
    for ingredient in own:
        if given is None and not (ingredient.named or Path(ingredient.name).is_dir()):
            raise InputError(
                f"{bundle.folder.name} was trained on {ingredient.name}; give that folder as --dataset"
            )
        whole = given or load(ingredient.name)
        sets = (replace(ingredient, name=whole.name),)
        recipe = Recipe(
            network=card.architecture, sets=sets, batch_size=1, steps=1, schedule="constant", **dealing
        )
        dataset = open_portions(recipe, given=whole)[0].dataset
        # A split that is dealt depends on all the photos, so with other photos it would hold some trained on.
        sizes = {split: len(getattr(dataset, split)) for split in SPLITS[1:]}
        trained = [entry.get("photos", {}) for entry in card.data if entry.get("name") == whole.name]
        is_dealt = dealing.get("split", "official") != "official" or not whole.val
        sizes |= {"train": len(dataset.train)} if len(card.recipe["sets"]) == 1 else {}
        if is_dealt and not any(sizes.items() <= photos.items() for photos in trained):
            raise InputError(
                f"{whole.name} does not hold the photos that {bundle.folder.name} was split from; "
                "give the set as it was then"
            )
        examples, about = choose_split(dataset, None)
        found[whole.name, about["split"]] = examples
    return found
