"""`crackkeras report`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crackkeras.bars import say


def report(
    folder: Annotated[Path, Argument(help="The output folder of `predict` or `measure`.")],
    structure: Annotated[str | None, Option(help="What was inspected. The folder remembers it.")] = None,
    client: Annotated[str | None, Option(help="Whom the report is for. The folder remembers it.")] = None,
    inspector: Annotated[str | None, Option(help="Who signs it. The folder remembers it.")] = None,
    send: Annotated[
        Path | None, Option(metavar="FILE.html", help="Also write one file that holds its own pictures.")
    ] = None,
) -> None:
    """Make a run's tables, drawings and report, with every decision of its review. No network is run."""
    from crackkeras.reporting.survey import open_survey

    survey = open_survey(folder)
    say(f"See {survey.write_report(structure=structure, client=client, inspector=inspector, send=send)}")
