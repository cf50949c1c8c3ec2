"""A recipe: everything that decides a training run, as data. The shipped ones are in `recipes/`."""

import json
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from crackkeras.data.sampling.augmentation import Augmentation
from crackkeras.data.sampling.pool import LabelStyle
from crackkeras.data.sets.catalogue import CATALOGUE
from crackkeras.data.sets.loading import RENDERED
from crackkeras.errors import InputError
from crackkeras.fields import checked
from crackkeras.inference.card import STRIDE, Feeding, check_threshold

_SHIPPED = Path(__file__).with_name("recipes")
_FOLDS = 5
_TABLES = ("options", "feeding", "augmentation", "loss")

Count = Annotated[int, Meta(gt=0)]
Positive = Annotated[float, Meta(gt=0)]
Weight = Annotated[float, Meta(ge=0)]
Share = Annotated[float, Meta(ge=0, le=1)]
Shelf = Mapping[str, Mapping[str, Any]]
"""The fields of each shipped recipe, by its name."""


@dataclass(frozen=True, kw_only=True)
class Ingredient:
    """One labelled set in a recipe. docs/training.md describes each field."""

    name: str
    share: Positive = 1
    sources: tuple[str, ...] = ()
    labels: LabelStyle = "exact"
    most: Count | None = None
    scale: tuple[Positive, Positive] | None = None
    donor: bool = False
    surface: bool = True
    scored: bool = True

    @property
    def named(self) -> bool:
        """Whether it is a set that crackkeras knows, and not a folder."""
        return self.name in CATALOGUE or self.name == RENDERED

    @property
    def short_name(self) -> str:
        """Its name, without the way to its folder."""
        return self.name if self.named else Path(self.name).resolve().name


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """docs/training.md describes each field."""

    network: str
    options: dict[str, Any] = field(default_factory=dict)
    feeding: Feeding = field(default_factory=Feeding)
    sets: tuple[Ingredient, ...] = ()
    split: Literal["official", "paper", "folds"] = "official"
    folds: Annotated[int, Meta(ge=2)] = _FOLDS
    fold: Count = 1
    crop: Count = 256
    augmentation: Augmentation = field(default_factory=Augmentation)
    mining: Annotated[float, Meta(ge=1)] = 1
    miner: str | None = None
    loss: dict[Literal["bce", "dice", "image_dice", "alarm", "miss"], Weight] = field(default_factory=dict)
    batch_size: Count
    learning_rate: Positive | None = None
    weight_decay: Weight = 0
    schedule: Literal["plateau", "cosine", "linear", "constant"]
    warmup: Annotated[float, Meta(ge=0, lt=1)] = 0
    small_crops: Share = 0
    live_norms: Share = 1
    steps: Count
    minutes: Positive | None = None
    epoch_steps: Count | None = None
    monitor: Literal["loss", "f1", "miou"] = "loss"
    patience: Count | None = None
    keep: Literal["best", "last"] = "best"
    threshold: float | None = None
    first_look: str | None = None
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0

    def __post_init__(self) -> None:
        if self.small_crops and (self.feeding.fixed_size or self.size % (2 * STRIDE)):
            raise InputError(
                f"small_crops needs a network of free size, and samples that are a multiple of {2 * STRIDE}"
            )
        if self.crop % STRIDE:
            raise InputError(f"crop is {self.crop}; give a multiple of {STRIDE}")
        if self.threshold is not None:
            check_threshold(self.threshold)
        if self.fold > self.folds:
            raise InputError(f"fold is {self.fold}; give 1 to {self.folds}, or more folds")
        if self.split != "folds" and (self.fold, self.folds) != (1, _FOLDS):
            raise InputError("fold and folds need --split folds")
        if self.scheduled and self.learning_rate is None:
            raise InputError(f"a {self.schedule} schedule needs a learning_rate, as its peak")

    @property
    def size(self) -> int:
        """The side of a training sample."""
        return self.feeding.size if self.feeding.mode == "resize" else self.crop

    @property
    def scheduled(self) -> bool:
        """Whether the share of the budget that is spent sets the learning rate."""
        return self.schedule in ("cosine", "linear")

    def to_json(self) -> dict[str, Any]:
        """The recipe for a card or a plan. People pass those on, so files and folders are only named."""
        fields: dict[str, Any] = _plain(self)
        for entry, ingredient in zip(fields["sets"], self.sets, strict=True):
            entry["name"] = ingredient.short_name
        for name, value in self.options.items():
            if isinstance(value, str):
                fields["options"][name] = PurePath(value).name
        fields["miner"] = self.miner and PurePath(self.miner).name
        return fields


def shipped_recipes() -> Shelf:
    return {file.stem: _read_toml(file) for file in sorted(_SHIPPED.glob("*.toml"))}


def first_recipes() -> Shelf:
    """The recipes as the first release shipped them, by which a run that it began goes on."""
    return dict(json.loads((_SHIPPED / "0.1.0.json").read_bytes()))


def load_recipe(
    recipe: str | Path, *changes: Mapping[str, Any], shelf: Shelf | None = None, **defaults: Any
) -> Recipe:
    """Read a shipped recipe by name, or a TOML file, over `defaults`, and lay `changes` over it in turn."""
    fields = defaults | _read(recipe, shelf or shipped_recipes())
    try:
        for change in changes:
            fields = _overlay(fields, {name: _plain(value, name) for name, value in change.items()})
        return checked(fields, Recipe)
    except InputError as error:
        raise InputError(f"the recipe {recipe} cannot be used: {error}") from error


def _read(recipe: str | Path, shelf: Shelf) -> dict[str, Any]:
    names = ", ".join(shelf)
    try:
        fields = dict(shelf[str(recipe)]) if recipe in shelf else _read_toml(Path(recipe))
    except OSError as error:
        raise InputError(f"{recipe} is neither a TOML file nor one of {names}") from error
    base = fields.pop("base", None)
    if base not in (None, *shelf):
        raise InputError(f"the base of {recipe} is {base!r}; choose from {names}")
    return _overlay(_read(base, shelf) if base else {}, fields)


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{file} is not TOML in UTF-8 ({error}); correct it") from error


def _overlay(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the fields that `over` names in `unset`, and then lay it on, table by table."""
    fields = {name: dict(value) if isinstance(value, dict) else value for name, value in under.items()}
    unset = over.get("unset", [])
    for name in map(str, unset if isinstance(unset, list) else [unset]):
        table, _, key = name.rpartition(".")
        holder = fields.get(table) if table else fields
        if not isinstance(holder, dict) or key not in holder:
            raise InputError(f"unset names {name}, which the base does not set; take it out")
        del holder[key]
    for name, value in over.items():
        if isinstance(value, dict) and isinstance(fields.get(name), dict):
            fields[name] |= value
        elif value is None and name in _TABLES:
            fields[name] = {}
        elif name != "unset":
            fields[name] = value
    return fields


def _plain(value: Any, name: str = "the recipe") -> Any:
    """A value from Python as JSON would hold it."""

    def convert(part: Any) -> Any:
        if isinstance(part, np.generic | np.ndarray):
            return part.tolist()
        if isinstance(part, Recipe | Feeding | Augmentation | Ingredient):
            return asdict(part)
        if isinstance(part, PurePath):
            return str(part)
        raise InputError(f"{name} holds a {type(part).__name__}; give numbers, words, lists or dicts")

    return json.loads(json.dumps(value, default=convert))
