"""Review ten photos of a left-out source from their labels, fine-tune on that, and score the other photos.

The script decides as a person would on the page: it accepts a mark that lies mostly on the label, rejects any
other, and clicks along each stretch of label that is still unmarked.
"""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import crackkeras
from crackkeras.data.dataset import Example, evenly
from crackkeras.measuring.cracks import measure_cracks
from crackkeras.reporting.survey import Survey
from crackkeras.results.paths import located
from crackkeras.scoring.lengths import match_lengths
from crackkeras.scoring.tolerance import widened
from crackkeras.survey.predict import predict

REVIEWED = 10
CLICK_EVERY_PX = 40
SHORTEST_DRAWN_PX = 40


def review(survey: Survey, image: str, labels: np.ndarray) -> None:
    labelled = widened(labels == 1)
    for mark in survey.contents.reviewed((image, None)).marks:
        x, y = np.rint(mark.points).clip(0, np.array(labels.shape[::-1]) - 1).astype(int).T
        (survey.accept if labelled[y, x].mean() >= 0.5 else survey.reject)(image, mark.number)
    marked = survey.contents.reviewed((image, None)).labels(only_judged=True) == 1
    marked = widened(marked)
    for crack in measure_cracks(labels == 1):
        for line in crack.centrelines:
            x, y = np.rint(line).clip(0, np.array(labels.shape[::-1]) - 1).astype(int).T
            is_missed = ~marked[y, x]
            for start, stop in np.flatnonzero(np.diff(is_missed, prepend=False, append=False)).reshape(-1, 2):
                if stop - start >= SHORTEST_DRAWN_PX:
                    clicks = np.linspace(start, stop - 1, (stop - start) // CLICK_EVERY_PX + 1).astype(int)
                    try:
                        survey.add(image, line[clicks])
                    except crackkeras.InputError as error:
                        print(f"{image}: {error}")
    survey.check(image)


def errors_px(model: str | Path, examples: Sequence[Example]) -> np.ndarray:
    """The length that is marked off the labels, and the labelled length that is not marked."""
    detector, total = crackkeras.Detector(model), np.zeros(2)
    for example in examples:
        along, _ = match_lengths(detector(example.photo).mask, example.read_label())
        total += along.predicted - along.predicted_near, along.labelled - along.labelled_near
    return total


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--dataset", default="shadowcrack", help="A set's name, or a labelled folder.")
    options.add_argument("--source", default="", help="The only one of its sources to take.")
    options.add_argument("--data-dir", type=Path)
    options.add_argument("--model", default="hairlinenet")
    options.add_argument("--minutes", type=float, default=5)
    options.add_argument("--most", type=int, default=1000, help="How many of the other photos to score.")
    given = options.parse_args()
    dataset = crackkeras.load_dataset(given.dataset, data_dir=given.data_dir)
    examples = [one for one in dataset.train + dataset.val + dataset.test if given.source in ("", one.source)]
    scenes = sorted({example.group for example in examples})[::2][:REVIEWED]
    chosen = {
        one.photo.resolve(): one for one in evenly([e for e in examples if e.group in scenes], REVIEWED)
    }
    others = evenly([example for example in examples if example.group not in scenes], given.most)
    with tempfile.TemporaryDirectory() as scratch:
        predict(list(chosen), out := Path(scratch, "run"), model=given.model)
        survey = crackkeras.open_survey(out)
        for record in list(survey.records()):
            review(survey, record.image, chosen[located(out, record.source)].read_label())
        print(f"{len(survey.decisions())} decisions on {len(chosen)} photos; scoring {len(others)} others")
        tuned = crackkeras.train(
            dataset=out, init=given.model, minutes=given.minutes, out=Path(scratch, "tuned")
        )
        before, after = (errors_px(model, others) for model in (given.model, tuned.folder))
    for name, old, new in zip(("false", "missed"), before, after, strict=True):
        print(f"{name} length: {old:,.0f} px before, {new:,.0f} px after ({new / max(old, 1) - 1:+.0%})")


if __name__ == "__main__":
    main()
