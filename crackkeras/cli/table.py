"""`crackkeras table`"""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crackkeras.cli.evaluate import DataDir, Flips, short_names


class Markup(StrEnum):
    MARKDOWN = "markdown"
    LATEX = "latex"
    CSV = "csv"


def table(
    runs: Annotated[
        list[str], Argument(help="Training runs, shipped networks, or folders of `evaluate --out`.")
    ],
    markup: Annotated[Markup, Option("--format", help="How to write it.")] = Markup.MARKDOWN,
    dataset: Annotated[
        str | None, Option(help="A set's name or a labelled folder.", show_default="each run's own sets")
    ] = None,
    by_source: Annotated[bool, Option("--by-source", help="Add rows for each source of a set.")] = False,
    flips: Flips = False,
    crack_label: Annotated[str | None, Option(help="Which class is crack, where there are several.")] = None,
    data_dir: DataDir = None,
) -> None:
    """Print a paper's table of runs, each scored on the photos that it held out."""
    from crackkeras.detection.detector import Detector
    from crackkeras.evaluation import table_formats
    from crackkeras.evaluation.table import make_rows, read_scores, score_run
    from crackkeras.inference.bundle import open_bundle
    from crackkeras.inference.card import CARD
    from crackkeras.results.corrections import load_dataset
    from crackkeras.training.held_out import held_out

    load = partial(load_dataset, data_dir=data_dir, crack_label=crack_label)
    given = None if dataset is None else load(dataset)
    named = dict(zip(short_names(runs), runs, strict=True))
    # All are opened first, so that a mistake in the last does not come after hours.
    stored = {
        name: read_scores(name, Path(run))
        for name, run in named.items()
        if Path(run, "scores.json").is_file() and not Path(run, CARD).is_file()
    }
    bundles = {name: open_bundle(run) for name, run in named.items() if name not in stored}
    sets = {name: held_out(bundle, given, load) for name, bundle in bundles.items()}
    entries = []
    for name, run in named.items():
        if name in stored:
            entries.append(stored[name])
        else:
            entries += score_run(name, Detector(run), sets[name], by_source=by_source, flips=flips)
    print(getattr(table_formats, f"as_{markup}")(make_rows(entries)), end="")
