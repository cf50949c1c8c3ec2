"""Whether measures hold on real photos: twice running, against the labels, and with a class.

Each photo is measured as it is, and again turned half round, darkened by 15% and saved as a JPEG. The masks
are the labels, or with --model a network's. The sets have no scale, so each is classed at a likely one.
"""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

import crackkeras
from crackkeras.data.dataset import Example, evenly
from crackkeras.measuring.crack import Crack
from crackkeras.measuring.settings import Measuring
from crackkeras.media.photos import read_photo

SETS = {
    "bridges": Measuring(mm_per_px=0.2, severity="aashto-reinforced"),
    "drone": Measuring(mm_per_px=0.3, severity="aashto-reinforced"),
    "deepcrack": Measuring(mm_per_px=0.2, severity="aashto-reinforced"),
    "crack500": Measuring(mm_per_px=0.5, severity="ltpp"),
    "cfd": Measuring(mm_per_px=2, severity="ltpp"),
    "crackmap": Measuring(mm_per_px=2, severity="ltpp"),
}
TOLERANCE = 0.15
LONG_PX = 100


@dataclass
class Trial:
    """The cracks of one photo: as labelled, as found, and as found in its turned copy."""

    labelled: list[Crack]
    found: list[Crack]
    again: list[Crack]


def run_trial(example: Example, measuring: Measuring, detector: crackkeras.Detector | None) -> Trial:
    photo, label = read_photo(example.photo), example.read_label() == 1
    darker = cv2.convertScaleAbs(cv2.flip(cv2.cvtColor(photo, cv2.COLOR_RGB2BGR), -1), alpha=0.85)
    saved = cv2.imencode(".jpg", darker, [cv2.IMWRITE_JPEG_QUALITY, 90])[1]
    turned = cv2.cvtColor(cv2.imdecode(saved, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)
    labelled = measuring.measure(label, photo)[0]
    if detector is None:
        return Trial(labelled, labelled, measuring.measure(label[::-1, ::-1], turned)[0])
    options = {"mm_per_px": measuring.mm_per_px, "severity": measuring.severity}
    return Trial(labelled, detector(photo, **options).cracks, detector(turned, **options).cracks)


def length(cracks: list[Crack]) -> float:
    return sum(crack.length_px for crack in cracks)


def greatest_width(cracks: list[Crack]) -> float:
    """As images.csv has it. A photo with no width agrees only with another that has none."""
    return max((crack.max_width_px or 0 for crack in cracks), default=0)


def top_of_range(cracks: list[Crack]) -> float:
    return max((crack.max_width_high_px for crack in cracks), default=0)


def print_row(title: str, trials: list[Trial], has_model: bool) -> None:
    cells = [title, str(len(trials))]
    for measure in (length, greatest_width, top_of_range):
        first, second = np.array([(measure(trial.found), measure(trial.again)) for trial in trials]).T
        cells.append(f"{np.mean(np.abs(second - first) <= TOLERANCE * first):.0%}")
    spans = [c.severity.count(" or ") for trial in trials for c in trial.found if c.length_px > LONG_PX]
    cells += [str(len(spans)), *(f"{spans.count(more) / max(len(spans), 1):.0%}" for more in (0, 2))]
    if has_model:
        errors = [abs(length(t.found) / length(t.labelled) - 1) for t in trials if t.labelled]
        ratio = sum(len(t.found) for t in trials) / sum(len(t.labelled) for t in trials)
        cells += [f"{np.median(errors):.1%}", f"{ratio:.2f}"]
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, metavar="DIR", help="holds each set under its name")
    parser.add_argument("--model", nargs="?", const="", metavar="BUNDLE", help="by default, Detector()'s")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--split", choices=("val", "test"), default="test")
    parser.add_argument("--most", type=int, default=24, metavar="N", help="photos of each set")
    arguments = parser.parse_args()
    detector = None
    if arguments.model is not None:
        detector = crackkeras.Detector(*filter(None, [arguments.model]), threads=1)

    headings = ["set", "photos", "length holds", "greatest width holds", "top of its range holds"]
    headings += [f"cracks over {LONG_PX} px", "in one class", "in any of three"]
    headings += ["median error in length", "cracks for each labelled one"] if detector else []
    print(f"| {' | '.join(headings)} |\n" + "|---" * len(headings) + "|")
    every: list[Trial] = []
    for name in arguments.sets:
        split = getattr(crackkeras.load_dataset(name, data_dir=arguments.data_dir), arguments.split)
        trials = [run_trial(example, SETS[name], detector) for example in evenly(split, arguments.most)]
        print_row(f"`{name}`", trials, detector is not None)
        every += trials
    print_row("all", every, detector is not None)
    print(f"\n{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
