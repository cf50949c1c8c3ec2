"""A run's folder belongs to one recipe and one split of the photos, which `plan.json` records."""

import json
from pathlib import Path

from crackkeras.data.dataset import SPLITS
from crackkeras.errors import InputError
from crackkeras.inference.bundle import Bundle
from crackkeras.inference.card import CARD
from crackkeras.media.files import replacing
from crackkeras.training.checkpoint import CHECKPOINT
from crackkeras.training.recipe import Recipe, recipe_from
from crackkeras.training.sets import Part

PLAN = "plan.json"


def claim(folder: Path, recipe: Recipe, parts: list[Part], start: Bundle | None) -> None:
    """Record the plan in `folder`, unless that holds the work of another, which is never overwritten."""
    plan = {
        "format": 1,
        "recipe": recipe.to_json(),
        "init": start and start.card.checksums.get("model.keras"),
        "photos": [
            {split: [example.name for example in getattr(part.dataset, split)] for split in SPLITS}
            for part in parts
        ],
    }
    if any((folder / name).exists() for name in (CARD, CHECKPOINT)):
        earlier = json.loads((folder / PLAN).read_bytes()) if (folder / PLAN).exists() else {}
        if "recipe" in earlier:  # It may have been stored before some fields existed.
            earlier["recipe"] = recipe_from(earlier["recipe"], folder / PLAN).to_json()
        if differing := [key for key in ("recipe", "init", "photos") if earlier.get(key) != plan[key]]:
            raise InputError(
                f"{folder} holds another run (its {differing[0]} is not the same); "
                "give another --out, or delete that folder"
            )
        return
    try:
        with replacing(folder / PLAN) as partial:
            partial.write_text(json.dumps(plan, indent=1), encoding="utf-8")
    except OSError as error:
        raise InputError(f"{folder} cannot be written ({error.strerror}); give another --out") from error
