"""What `evaluate` and `yardstick` write with `--out`."""

import json
from collections.abc import Mapping
from pathlib import Path

from crackkeras.errors import InputError
from crackkeras.evaluation.curves import plot_curves
from crackkeras.evaluation.evaluate import Evaluation
from crackkeras.media.files import replacing
from crackkeras.reporting.tables import open_table
from crackkeras.scoring.counts import POOLED, known
from crackkeras.scoring.scores import Scores


def write_evaluation(out: Path, evaluation: Evaluation) -> None:
    """Write the scores of the set and of each image, every contender's curves, and the first one's worst."""
    figures = {"curves.png": plot_curves(evaluation.scores), "worst.png": evaluation.plot_worst()}
    try:
        with replacing(out / "scores.json") as partial:
            partial.write_text(json.dumps(evaluation.to_json(), indent=2) + "\n", encoding="utf-8")
        _write_images(out / "scores.csv", evaluation.scores)
        for name, figure in figures.items():
            with replacing(out / name) as partial:
                figure.savefig(partial, format="png", dpi=120)
    except OSError as error:
        raise InputError(f"{out} cannot be written ({error.strerror}); choose another --out") from error


def _write_images(path: Path, models: Mapping[str, Scores]) -> None:
    columns = ("predictions", "image", "source_photo", *POOLED, "tolerant_f1", "centreline_iou")
    with open_table(path, (*columns, "tp", "fp", "fn", "tn")) as add:
        for name, scores in models.items():
            for image in scores.images:
                add(
                    {"predictions": name, "image": image.name, "source_photo": image.group}
                    | {"tolerant_f1": known(image.near.f1), "centreline_iou": known(image.centrelines.iou)}
                    | image.counts.to_json()
                    | vars(image.counts)
                )
