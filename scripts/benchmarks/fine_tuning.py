"""Fine-tune the shipped weights on 20 photos of a source that they never saw, and score before and after."""

import argparse
import shutil
import tempfile
from pathlib import Path

import crackkeras
from crackkeras.data.dataset import evenly
from crackkeras.media.masks import write_mask

SOURCE = "volker"
MOST = {"train": 16, "val": 4, "test": 1000}


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--minutes", type=float, default=2)
    minutes, merged = options.parse_args().minutes, crackkeras.load_dataset("merged")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, SOURCE)
        for split, most in MOST.items():
            (folder / split / "images").mkdir(parents=True)
            examples = [e for e in getattr(merged, split) if e.source == SOURCE]
            for example in evenly(examples, most):
                shutil.copy(example.photo, folder / split / "images")
                write_mask(folder / split / "masks" / f"{example.name}.png", example.read_label())
        tuned = crackkeras.train(
            dataset=folder, init="hairlinenet", minutes=minutes, out=Path(scratch, "run")
        )
        print(tuned.card.training)
        gain = tuned.card.scores[SOURCE]["test gain"]
        print(gain)
        before = crackkeras.Detector("hairlinenet", threshold=gain["threshold_before"])
        for name, detector in (("before", before), ("after", crackkeras.Detector(tuned.folder))):
            scores = crackkeras.evaluate(detector, folder, split="test")
            print(f"{name}: F1 {scores.f1:.1%}, within 4 px {scores['tolerant']['f1']:.1%}")


if __name__ == "__main__":
    main()
