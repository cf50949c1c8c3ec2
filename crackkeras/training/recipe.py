"""A recipe: everything that decides a training run, as data. The shipped ones are in `recipes/`."""

import json
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from crackkeras.data.sampling.augmentation import Augmentation
from crackkeras.data.sampling.pool import LabelStyle
from crackkeras.errors import InputError
from crackkeras.inference.card import STRIDE, Feeding, check_threshold

_SHIPPED = Path(__file__).with_name("recipes")


@dataclass(frozen=True, kw_only=True)
class Ingredient:
    """One labelled set in a recipe.

    Attributes:
        name: A named set, or a folder.
        share: How often it is drawn from, relative to the others.
        sources: The only sources to take from it. Empty takes all.
        labels: "loose" if they show where cracks are and not how wide; "region" if they only enclose them.
        most: The most training photos to take, evenly spaced.
        scale: A range of further magnifications, such as `[0.3, 0.9]` for photos of many megapixels.
        donor: Whether its cracks, which must be tightly labelled, may be lifted into other photos.
        surface: Whether its photos are filled by a surface, so that a crack may be drawn anywhere on them.
        scored: Whether its val split steers the run and its test split is reported.
    """

    name: str
    share: float = 1
    sources: tuple[str, ...] = ()
    labels: LabelStyle = "exact"
    most: int | None = None
    scale: tuple[float, float] = (1, 1)
    donor: bool = False
    surface: bool = True
    scored: bool = True

    def __post_init__(self) -> None:
        _check_choice("labels", self.labels, "exact", "loose", "region")
        _check_positive(share=self.share)


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """docs/training.md describes each field."""

    network: str
    options: dict[str, Any] = field(default_factory=dict)
    feeding: Feeding
    sets: tuple[Ingredient, ...] = ()
    split: Literal["official", "paper"] = "official"
    crop: int = 256
    augmentation: Augmentation
    mining: float = 1
    loss: dict[str, float]
    batch_size: int
    learning_rate: float
    weight_decay: float = 0
    schedule: Literal["plateau", "cosine", "linear"]
    warmup: float = 0
    small_crops: float = 0
    live_norms: float = 1
    steps: int
    minutes: float | None = None
    epoch_steps: int | None = None
    monitor: Literal["loss", "f1", "miou"] = "loss"
    patience: int | None = None
    keep: Literal["best", "last"] = "best"
    threshold: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        _check_choice("split", self.split, "official", "paper")
        _check_choice("schedule", self.schedule, "plateau", "cosine", "linear")
        _check_choice("monitor", self.monitor, "loss", "f1", "miou")
        _check_choice("keep", self.keep, "best", "last")
        for term in self.loss:
            _check_choice("a term of the loss", term, "bce", "dice", "image_dice", "alarm")
        counts = ("crop", "batch_size", "learning_rate", "steps", "minutes", "epoch_steps", "patience")
        _check_positive(**{name: getattr(self, name) for name in counts})
        for name in ("small_crops", "live_norms"):
            if not 0 <= (share := getattr(self, name)) <= 1:
                raise InputError(f"{name} is {share}; give a share of the budget, from 0 to 1")
        if self.small_crops and (self.feeding.fixed_size or self.size % (2 * STRIDE)):
            raise InputError(
                f"small_crops needs a network of free size, and samples that are a multiple of {2 * STRIDE}"
            )
        if self.crop % STRIDE:
            raise InputError(f"crop is {self.crop}; give a multiple of {STRIDE}")
        if self.threshold is not None:
            check_threshold(self.threshold)

    @property
    def size(self) -> int:
        """The side of a training sample."""
        return self.feeding.size if self.feeding.mode == "resize" else self.crop

    def to_json(self) -> dict[str, Any]:
        """The recipe as it reads back from a JSON file."""
        return dict(json.loads(json.dumps(asdict(self), default=str)))


def load_recipe(recipe: str | Path, *changes: Mapping[str, Any], **defaults: Any) -> Recipe:
    """Read a shipped recipe by name, or a TOML file, over `defaults`, and lay `changes` over it in turn."""
    fields = defaults | _read(recipe)
    for change in changes:
        fields = _overlay(fields, change)
    return recipe_from(fields, recipe)


def recipe_from(fields: dict[str, Any], origin: str | Path) -> Recipe:
    """A recipe from its fields as TOML or JSON holds them. Those left out get their defaults."""
    try:
        parts: dict[str, Any] = {
            "feeding": Feeding(**fields.get("feeding", {})),
            "augmentation": Augmentation(**fields.get("augmentation", {})),
            "sets": tuple(Ingredient(**entry) for entry in fields.get("sets", ())),
        }
        return Recipe(**fields | parts)
    except (TypeError, InputError) as error:
        raise InputError(f"the recipe {origin} cannot be used: {error}") from error


def _read(recipe: str | Path) -> dict[str, Any]:
    names = sorted(file.stem for file in _SHIPPED.glob("*.toml"))
    file = _SHIPPED / f"{recipe}.toml" if recipe in names else Path(recipe)
    try:
        fields = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{recipe} is neither a TOML file nor one of {', '.join(names)}") from error
    except ValueError as error:
        raise InputError(f"{file} is not TOML in UTF-8 ({error}); correct it") from error
    if "base" not in fields:
        return fields
    _check_choice(f"the base of {file}", fields["base"], *names)
    return _overlay(_read(fields.pop("base")), fields)


def _overlay(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    tables = {
        key: {**under[key], **value}
        for key, value in over.items()
        if isinstance(value, dict) and isinstance(under.get(key), dict)
    }
    return {**under, **over, **tables}


def _check_choice(name: str, value: str, *choices: str) -> None:
    if value not in choices:
        raise InputError(f"{name} is {value!r}; choose from {', '.join(choices)}")


def _check_positive(**values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not value > 0:
            raise InputError(f"{name} is {value}; give a number above 0")
