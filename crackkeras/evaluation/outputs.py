"""What `evaluate` and `yardstick` write with `--out`."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from crackkeras.errors import InputError
from crackkeras.evaluation.curves import plot_curves
from crackkeras.evaluation.evaluate import Evaluation
from crackkeras.evaluation.gallery import Shown, plot_gallery, worst
from crackkeras.evaluation.lines import LABELLED
from crackkeras.evaluation.readings import Reading, Readings, Steadiness
from crackkeras.media.files import replacing
from crackkeras.reporting.tables import open_table
from crackkeras.scoring.counts import CRACK, POOLED, Counts, known
from crackkeras.scoring.tolerance import widened


def write_evaluation(out: Path, evaluation: Evaluation) -> None:
    """Write the scores of the set and of each image, every contender's curves, and the first one's worst."""
    rows = (
        {"predictions": name, "image": image.name, "source_photo": image.group}
        | image.counts.to_json()
        | {"tolerant_f1": known(image.near.f1), "centreline_iou": known(image.centrelines.iou)}
        | vars(image.counts)
        for name, scores in evaluation.scores.items()
        for image in scores.images
    )
    figures = {"curves.png": plot_curves(evaluation.scores), "worst.png": evaluation.plot_worst()}
    columns = ("predictions", "image", "source_photo", *POOLED, "tolerant_f1", "centreline_iou")
    _write(out, evaluation.to_json(), columns, rows, figures.items())


def write_yardstick(out: Path, readings: Readings) -> None:
    """Write the figures, each photo's scores, and each line's worst photos under the first condition."""
    rows = (
        {"condition": condition, "line": line, "image": r.example.name, "source": r.example.source}
        | {
            "tolerant_f1": known(r.near.f1),
            "length_f1": known(r.along.f1),
            "gross_found": known(r.gross.found),
        }
        | vars(r.counts)
        for condition, lines in readings.by_condition.items()
        for line, own in lines.items()
        for r in own
    )
    columns = ("condition", "line", "image", "source", "tolerant_f1", "length_f1", "gross_found")
    _write(out, readings.to_json(), columns, rows, _galleries(readings))


def _galleries(readings: Readings) -> Iterator[tuple[str, Figure]]:
    condition, lines = next(iter(readings.by_condition.items()))

    def forgiven(reading: Reading) -> NDArray[np.bool_]:
        """The mask, with no errors within the tolerance."""
        crack, labelled = reading.mask(condition), reading.example.read_label() == CRACK
        return np.asarray((crack & ~widened(labelled)) | (labelled & widened(crack)))

    def shown(line: str, reading: Reading) -> Shown:
        along, gross, counts = reading.along, reading.gross, reading.counts
        if line == "gross":
            counts = Counts(gross.length_found, 0, gross.length - gross.length_found)
        elif line in LABELLED:  # By length, so that a label's width makes no photo look bad.
            found = along.labelled_near
            counts = Counts(found, along.predicted - along.predicted_near, along.labelled - found)
        return Shown(reading.example, counts, partial(forgiven, reading))

    def moved(one: Steadiness) -> Shown:
        example = replace(one.native.example, read_label=lambda: one.native.mask().view(np.uint8))
        return Shown(example, one.agreement, partial(one.moved.mask, "moved"))

    ranked = {line: worst(shown(line, reading) for reading in own) for line, own in lines.items()}
    yield (
        "worst.png",
        plot_gallery({line: next(iter(rows.values())) for line, rows in ranked.items() if rows}),
    )
    for line, rows in ranked.items():
        yield f"worst-{line}.png", plot_gallery(rows)
    if readings.steadiness:
        rows = worst(map(moved, readings.steadiness))
        yield "worst-steadiness.png", plot_gallery(rows, ("both times", "only when moved", "only in place"))


def _write(
    out: Path,
    report: dict[str, Any],
    columns: Iterable[str],
    rows: Iterable[dict[str, Any]],
    figures: Iterable[tuple[str, Figure]],
) -> None:
    try:
        with replacing(out / "scores.json") as file:
            file.write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
        with open_table(out / "scores.csv", (*columns, *vars(Counts()))) as add:
            for row in rows:
                add(row)
        for name, figure in figures:
            with replacing(out / name) as file:
                figure.savefig(file, format="png", dpi=120)
    except OSError as error:
        raise InputError(f"{out} cannot be written ({error.strerror}); choose another --out") from error
