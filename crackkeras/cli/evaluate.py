"""`crackkeras evaluate`"""

import json
import sys
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crackkeras.errors import InputError


def _check_out(out: Path | None) -> Path | None:
    """Refuse before the work, rather than after it."""
    if out is not None and any(path.is_file() for path in (out, *out.parents)):
        raise InputError(f"{out} cannot be a folder, as a file is in the way; choose another --out")
    if out is not None and not _holds_scores(out):
        for path in (out / "scores.json", out / "scores.csv", out / "curves.png", *out.glob("worst*.png")):
            if path.exists():
                raise InputError(
                    f"{path} is not from an earlier scoring, and would be lost; choose another --out"
                )
    return out


def _holds_scores(out: Path) -> bool:
    try:
        return {"format", "protocol", "threshold"} <= set(json.loads((out / "scores.json").read_bytes()))
    except OSError, ValueError, TypeError:
        return False


Out = Annotated[
    Path | None, Option(help="A folder for the scores, curves and worst cases.", callback=_check_out)
]
AsJson = Annotated[bool, Option("--json", help="Print the scores as JSON, as fractions.")]
Flips = Annotated[bool, Option("--flips", help="Average a model over each photo and its mirror images.")]
DataDir = Annotated[
    Path | None, Option(help="A folder that holds a named set, so that nothing is downloaded.")
]
Threshold = Annotated[
    float | None,
    Option(help="The least probability that counts as crack.", show_default="the model's, or 0.5"),
]


def evaluate(
    predictions: Annotated[Path | None, Argument(help="A folder of masks or probability maps.")] = None,
    truth: Annotated[
        str | None, Argument(help="A folder of masks, a labelled folder, or a set's name.")
    ] = None,
    model: Annotated[
        str | None, Option(help="A shipped network or a trained model's folder, in place of PREDICTIONS.")
    ] = None,
    dataset: Annotated[
        str | None, Option(help="A set's name or a labelled folder, in place of TRUTH.")
    ] = None,
    against: Annotated[str | None, Option(help="A second model or folder of predictions to compare.")] = None,
    split: Annotated[
        str | None, Option(help="train, val, test or all.", show_default="test, else val, else all")
    ] = None,
    threshold: Threshold = None,
    tolerance_px: Annotated[int, Option(help="How far off a pixel may be in the tolerant scores.")] = 4,
    crack_label: Annotated[str | None, Option(help="Which class is crack, where there are several.")] = None,
    data_dir: DataDir = None,
    quick: Annotated[bool, Option("--quick", help="Only the scores from plain counts.")] = False,
    flips: Flips = False,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Score a model, or any tool's masks or probability maps, against labels."""
    if (predictions is None) == (model is None) or (truth is None) == (dataset is None):
        raise InputError(
            "give PREDICTIONS and TRUTH, or --model and --dataset; see `crackkeras evaluate --help`"
        )

    from crackkeras.cli.score_tables import show_scores
    from crackkeras.detection.detector import Detector
    from crackkeras.evaluation.evaluate import Predictions, evaluate_many
    from crackkeras.inference.bundle import shipped_names
    from crackkeras.inference.card import CARD
    from crackkeras.results.corrections import load_dataset

    given: list[Predictions] = [predictions or Detector(str(model))]
    if against is not None:
        is_model = against in shipped_names() or Path(against, CARD).is_file()
        given.append(Detector(against) if is_model else Path(against))
    names = short_names([str(path) for path in (predictions, model, against) if path is not None])
    labelled, is_set = str(truth or dataset), dataset is not None or data_dir is not None
    if out is not None and out.resolve().is_relative_to(Path(labelled).resolve()):
        raise InputError(
            f"{out} is inside {labelled}, where its pictures would pass for labels; choose another"
        )
    evaluation = evaluate_many(
        dict(zip(names, given, strict=True)),
        load_dataset(labelled, data_dir=data_dir, crack_label=crack_label) if is_set else labelled,
        threshold=threshold,
        tolerance_px=tolerance_px,
        split=split,
        crack_label=crack_label,
        quick=quick,
        flips=flips,
    )
    if not evaluation.scores[names[0]].counts.labelled:
        print(f"No label in {labelled} has a crack, so only the false alarms mean anything.", file=sys.stderr)
    if as_json:
        print(json.dumps(evaluation.to_json(), indent=2))
    else:
        show_scores(evaluation.to_json(), names)
    if out is not None:
        from crackkeras.evaluation.outputs import write_evaluation

        write_evaluation(out, evaluation)
        print(f"See {out / 'curves.png'} and {out / 'worst.png'}", file=sys.stderr)


def short_names(paths: Sequence[str]) -> list[str]:
    """Each path's name, after as few of its folders as tell it from the others, as scores get passed on."""
    whole = [Path(path).resolve().parts[1:] for path in paths]
    names: list[str] = []
    for parts in whole:
        others = [other for other in whole if other != parts]
        depth = next(n for n in count(1) if all(other[-n:] != parts[-n:] for other in others))
        name = "/".join(parts[-depth:])
        names.append(f"{name} (again)" if name in names else name)
    return names
