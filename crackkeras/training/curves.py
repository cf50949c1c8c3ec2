"""A run's history, as a table and as a picture."""

import csv
from pathlib import Path

from matplotlib.figure import Figure


def write_history(history: list[dict[str, float]], out: Path) -> None:
    """Write `history.csv` and `curves.png`."""
    with (out / "history.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.DictWriter(file, history[0])
        table.writeheader()
        table.writerows(history)
    figure = Figure(figsize=(11, 3.2), layout="constrained")
    steps = [epoch["step"] for epoch in history]
    titles = {"loss": "Loss", "f1": "F1 at 0.5", "learning_rate": "Learning rate"}
    for axes, (name, title) in zip(figure.subplots(1, 3), titles.items(), strict=True):
        axes.plot(steps, [epoch.get(name) for epoch in history], ".-", label="training")
        if f"val_{name}" in history[0]:
            axes.plot(steps, [epoch[f"val_{name}"] for epoch in history], ".-", label="validation")
            axes.legend()
        axes.set(title=title, xlabel="step")
    figure.savefig(out / "curves.png", dpi=110)
