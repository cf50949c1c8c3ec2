"""Draw the README's picture of what is found in the three rendered photos of examples/."""

from pathlib import Path

from matplotlib.figure import Figure

import crackkeras

ROOT = Path(__file__).parents[1]

if __name__ == "__main__":
    figure, detector = Figure(figsize=(13, 3.7), layout="constrained"), crackkeras.Detector()
    for axes, name in zip(figure.subplots(1, 3), ("wall", "slab", "bricks"), strict=True):
        detector(ROOT / "examples" / f"{name}.jpg").plot(axes)
    figure.savefig(ROOT / "docs" / "examples.jpg", pil_kwargs={"quality": 85})
