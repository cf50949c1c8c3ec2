"""`crackkeras report`"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from crackkeras.bars import say


def report(folder: Annotated[Path, Argument(help="The output folder of `predict` or `measure`.")]) -> None:
    """Make a run's tables and report again, without running the network."""
    from crackkeras.reporting.survey import open_survey

    say(f"See {open_survey(folder).write_report()}")
