"""`crackkeras train`."""

import json
import tomllib
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from crackkeras.cli.backend import import_keras_quietly
from crackkeras.errors import InputError


def train(
    dataset: Annotated[
        str | None,
        Option(metavar="NAME|DIR", help="A named set or a labelled folder; `mix` for the recipe's own sets."),
    ] = None,
    data_dir: Annotated[Path | None, Option(help="Your copy of the named set, whole or in part.")] = None,
    model: Annotated[
        str | None,
        Option(
            help="hairlinenet (the default), carefulnet, depthcracknet, swin_denseaspp, unet, "
            "deeplabv3plus or segformer."
        ),
    ] = None,
    init: Annotated[str | None, Option(metavar="MODEL", help="Fine-tune this trained model.")] = None,
    minutes: Annotated[
        float | None, Option(help="Train for this long, with the schedule fitted to it.")
    ] = None,
    out: Annotated[Path | None, Option(help="The run's folder; by default runs/NETWORK-DATASET.")] = None,
    recipe: Annotated[
        str | None, Option(metavar="NAME|FILE", help="A shipped recipe, or a TOML file.")
    ] = None,
    split: Annotated[
        str | None,
        Option(help="official; paper, for a paper's random split; or folds, with --set fold=N."),
    ] = None,
    changes: Annotated[
        list[str] | None,
        Option("--set", metavar="FIELD=VALUE", help="Change a field of the recipe: --set options.sde=false"),
    ] = None,
    crack_label: Annotated[
        str | None, Option(help="The class that is the crack, if there are several.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
) -> None:
    """Train a network into a folder. Run it again to go on from the last checkpoint."""
    if dataset is None and recipe is None:
        raise InputError(
            "say what to train on: --dataset NAME, --dataset DIR, or --recipe with sets of its own"
        )
    fields: dict[str, Any] = _parse(changes or []) | {
        k: v for k, v in (("minutes", minutes), ("split", split)) if v is not None
    }

    import_keras_quietly()
    from crackkeras.training import fit

    bundle = fit.train(
        model,
        None if dataset == "mix" else dataset,
        out,
        data_dir=data_dir,
        crack_label=crack_label,
        init=init,
        recipe=recipe,
        **fields,
    )
    if as_json:
        print(json.dumps(bundle.card.scores, indent=2))
        return
    print(
        f"{bundle.folder}: threshold {bundle.card.threshold:g}; scores in percent, from pooled pixel counts"
    )
    for name, splits in bundle.card.scores.items():
        for part, scores in splits.items():
            print(f"{name} {part}: {_gain(part, scores) if part.endswith('gain') else _figures(scores)}")


def _figures(scores: dict[str, float | None]) -> str:
    return ", ".join(f"{name} {'undefined' if v is None else f'{100 * v:.1f}'}" for name, v in scores.items())


def _gain(part: str, gain: dict[str, Any]) -> str:
    from crackkeras.scoring.intervals import MIN_PHOTOS

    if gain["f1"] is None:
        return "undefined, as these photos have no crack"
    change = f"f1 {100 * gain['f1']:+.1f} over the start at threshold {gain['threshold_before']:g}"
    if gain["f1_low"] is None:
        return f"{change}; too few photos to tell ({gain['photos']} separate ones, and it takes {MIN_PHOTOS})"
    verdict = f"p = {gain['p_value']:.3f}, {'more than' if gain['more_than_noise'] else 'within'} noise"
    if part.startswith("val"):
        verdict += ", but these photos steered the run, which flatters it"
    return f"{change}; 95% interval {100 * gain['f1_low']:+.1f} to {100 * gain['f1_high']:+.1f}, {verdict}"


def _parse(changes: list[str]) -> dict[str, Any]:
    """Values are TOML, but a word or a path needs no quotes, and `none` empties a field."""
    fields: dict[str, Any] = {}
    for change in changes:
        field, _, text = change.partition("=")
        *tables, key = field.strip().split(".")
        if not text or not key or len(tables) > 1:
            raise InputError(f"--set {change} cannot be read; write FIELD=VALUE, as in batch_size=8")
        if field in ("model", "dataset", "out", "data_dir", "crack_label", "init", "recipe"):
            raise InputError(f"{field} is not a field of the recipe; give --{field.replace('_', '-')}")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = None if text.lower() == "none" else text
        holder = fields.setdefault(tables[0], {}) if tables else fields
        if not isinstance(holder, dict):
            raise InputError(f"--set gives both {tables[0]} and {field}; keep one")
        holder[key] = value
    return fields
