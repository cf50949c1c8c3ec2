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
            help="hairlinenet (the default), depthcracknet, swin_denseaspp, unet, deeplabv3plus or segformer."
        ),
    ] = None,
    init: Annotated[str | None, Option(metavar="BUNDLE", help="Fine-tune this bundle.")] = None,
    minutes: Annotated[
        float | None, Option(help="Train for this long, with the schedule fitted to it.")
    ] = None,
    out: Annotated[Path | None, Option(help="The run's folder; by default runs/NETWORK-DATASET.")] = None,
    recipe: Annotated[
        str | None, Option(metavar="NAME|FILE", help="A shipped recipe, or a TOML file.")
    ] = None,
    split: Annotated[str | None, Option(help="official, or paper for DepthCrackNet's random split.")] = None,
    changes: Annotated[
        list[str] | None,
        Option("--set", metavar="FIELD=VALUE", help="Change a field of the recipe: --set options.sde=false"),
    ] = None,
    crack_label: Annotated[
        str | None, Option(help="The class that is the crack, if there are several.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
) -> None:
    """Train a network and write a bundle. Run it again to go on from the last checkpoint."""
    if dataset is None and recipe is None:
        raise InputError(
            "say what to train on: --dataset NAME, --dataset DIR, or --recipe with sets of its own"
        )
    fields = _parse(changes or []) | {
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
            figures = (
                f"{score} {'undefined' if v is None else f'{100 * v:.1f}'}" for score, v in scores.items()
            )
            print(f"{name} {part}: {', '.join(figures)}")


def _parse(changes: list[str]) -> dict[str, Any]:
    """Values are TOML, but a word needs no quotes."""
    lines = []
    for change in changes:
        field, _, value = change.partition("=")
        word = value[:1].isalpha() and value not in ("true", "false")
        lines.append(f"{field}={json.dumps(value) if word else value}")
    try:
        return tomllib.loads("\n".join(lines))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"--set {' '.join(changes)} cannot be read; write FIELD=VALUE, as in batch_size=8"
        ) from error
