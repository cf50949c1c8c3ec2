"""`crackkeras evaluate`"""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crackkeras.bars import with_bar
from crackkeras.errors import InputError


def _check_out(out: Path | None) -> Path | None:
    """Refuse before the work, rather than after it."""
    if out is not None and any(path.is_file() for path in (out, *out.parents)):
        raise InputError(f"{out} cannot be a folder, as a file is in the way; choose another --out")
    return out


Out = Annotated[
    Path | None, Option(help="A folder for the scores, curves and worst cases.", callback=_check_out)
]
AsJson = Annotated[bool, Option("--json", help="Print the scores as JSON, as fractions.")]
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
        str | None, Option(help="A shipped network or a bundle, in place of PREDICTIONS.")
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
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Score a model, or any tool's masks or probability maps, against labels."""
    if (predictions is None) == (model is None) or (truth is None) == (dataset is None):
        raise InputError(
            "give PREDICTIONS and TRUTH, or --model and --dataset; see `crackkeras evaluate --help`"
        )

    from crackkeras.cli.score_tables import show_scores
    from crackkeras.data.sets.loading import load_dataset
    from crackkeras.detection.detector import Detector
    from crackkeras.evaluation.folders import prepare, read_truth
    from crackkeras.inference.bundle import shipped_names
    from crackkeras.inference.card import CARD
    from crackkeras.scoring.comparison import compare

    contenders = {str(predictions or model): predictions or Detector(str(model))}
    if against is not None:
        is_model = against in shipped_names() or Path(against, CARD).is_file()
        name = f"{against} (again)" if against in contenders else against
        contenders[name] = Detector(against) if is_model else Path(against)
    labelled = str(truth or dataset)
    is_set = dataset is not None or data_dir is not None
    source = load_dataset(labelled, data_dir=data_dir, crack_label=crack_label) if is_set else labelled
    labels = read_truth(source, list(contenders.values()), split, crack_label)
    trials = {name: prepare(contender, labels, crack_label) for name, contender in contenders.items()}
    models = {
        name: replace(trial, cases=with_bar(list(trial.cases), "Scoring")).score(
            threshold, tolerance_px, quick
        )
        for name, trial in trials.items()
    }
    first, *others = models.values()
    report = first.to_json()
    for second in others:
        report |= {"against": second.to_json(), "comparison": compare(first, second)}
    if not first.counts.labelled:
        print(f"No label in {labelled} has a crack, so only the false alarms mean anything.", file=sys.stderr)
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        show_scores(report, list(models))
    if out is not None:
        from crackkeras.evaluation.outputs import write_outputs

        write_outputs(out, report, models, next(iter(trials.values())).cases)
        print(f"See {out / 'curves.png'} and {out / 'worst.png'}", file=sys.stderr)
