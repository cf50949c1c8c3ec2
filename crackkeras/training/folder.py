"""A run's folder belongs to one network, recipe and set of photos, which `plan.json` records."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from crackkeras.data.dataset import SPLITS
from crackkeras.errors import InputError
from crackkeras.fields import checked
from crackkeras.inference.bundle import Bundle
from crackkeras.inference.card import CARD, MODEL_FILES, checksum
from crackkeras.media.files import replacing
from crackkeras.results.journal import hold
from crackkeras.training import fingerprints
from crackkeras.training.checkpoint import CHECKPOINT, fits
from crackkeras.training.fingerprints import Fingerprints
from crackkeras.training.own_model import OwnModel
from crackkeras.training.own_objects import OwnObjects
from crackkeras.training.recipe import Recipe
from crackkeras.training.sets import Portion

PLAN = "plan.json"
FORMAT = 1
_WRITTEN = (CARD, CHECKPOINT, *MODEL_FILES, "saved_model", "history.csv", "curves.png")

# Training changes the caller's model and optimiser. As a run left them, they still belong to its folder.
_as_left: dict[Path, tuple[Fingerprints | None, Fingerprints]] = {}


@dataclass(frozen=True)
class TrainingPlan:
    """All that decides a run.

    Attributes:
        init: The checksum of the starting bundle's network.
        photos: For each set, the names in each split.
        fingerprints: Of what the recipe cannot hold. The first release took none.
    """

    format: int
    recipe: dict[str, Any]
    init: str | None
    photos: list[dict[str, list[str]]]
    fingerprints: Fingerprints | None = None


def read_plan(folder: Path) -> TrainingPlan | None:
    """The plan of the run in `folder`, or None if a new run would replace nothing there."""
    plan = None
    if (folder / PLAN).exists():
        try:
            plan = checked(json.loads((folder / PLAN).read_bytes()), TrainingPlan, pass_over_unknown=True)
            plan = replace(plan, recipe=checked(plan.recipe, Recipe).to_json())
        except (OSError, ValueError) as error:
            raise InputError(f"{folder / PLAN} is not a run's plan ({error}); give another --out") from error
        if plan.format != FORMAT:
            raise InputError(f"{folder / PLAN} has format {plan.format}, not {FORMAT}; upgrade crackkeras")
    present = [name for name in _WRITTEN if (folder / name).exists()]
    if plan and {CARD, CHECKPOINT} & set(present):
        return plan
    if present:
        raise InputError(
            f"{folder} holds {', '.join(present)}, which a run would replace; give another --out"
        )
    return None


@contextmanager
def claimed(
    folder: Path,
    recipe: Recipe,
    portions: list[Portion],
    start: Bundle | None,
    own: OwnModel | None,
    objects: OwnObjects,
) -> Iterator[None]:
    """Hold `folder` and record the plan in it. The work of another run there is never overwritten."""

    def of_the_caller() -> Fingerprints:
        return fingerprints.of_objects(objects) | (fingerprints.of_model(own) if own else {})

    prints = of_the_caller() | fingerprints.of_labelled(portions)
    for name, value in recipe.options.items():
        if isinstance(value, str) and Path(value).is_file():
            prints[f"file of {name}"] = checksum(Path(value))
    photos = [
        {split: [example.name for example in getattr(portion.dataset, split)] for split in SPLITS}
        for portion in portions
    ]
    init = start.card.checksums.get("model.keras") if start else None
    plan = TrainingPlan(FORMAT, recipe.to_json(), init, photos, prints)
    with hold(folder):
        if (earlier := read_plan(folder)) is None:
            _write(folder, earlier := plan)
        elif difference := next(_differences(folder, earlier, plan, own), None):
            raise _refusal(folder, difference)
        try:
            yield
        finally:
            _as_left[folder.resolve()] = earlier.fingerprints, of_the_caller()


def _refusal(folder: Path, difference: str) -> InputError:
    seed = "; to go on with one model, seed it before you build it" * (difference == "starting weights")
    return InputError(
        f"{folder} holds another run, which differs in its {difference}; "
        f"give another --out, or delete that folder{seed}"
    )


def _differences(
    folder: Path, earlier: TrainingPlan, plan: TrainingPlan, own: OwnModel | None
) -> Iterator[str]:
    if earlier.fingerprints is None and own and not fits(folder / CHECKPOINT, own.model):
        yield "network"
    yield from (f"recipe's {name}" for name, value in plan.recipe.items() if earlier.recipe[name] != value)
    yield from (name for name in ("init", "photos") if getattr(earlier, name) != getattr(plan, name))
    if earlier.fingerprints is not None and plan.fingerprints is not None:
        began, left = _as_left.get(folder.resolve(), (None, {}))
        known = [earlier.fingerprints, *([left] if began == earlier.fingerprints else [])]
        for name in plan.fingerprints | earlier.fingerprints:
            now = plan.fingerprints.get(name)
            if now is None or not any(fingerprints.same(now, each.get(name)) for each in known):
                yield name


def _write(folder: Path, plan: TrainingPlan) -> None:
    try:
        with replacing(folder / PLAN) as partial:
            partial.write_text(json.dumps(asdict(plan), indent=1), encoding="utf-8")
    except OSError as error:
        raise InputError(f"{folder} cannot be written ({error.strerror}); give another --out") from error
