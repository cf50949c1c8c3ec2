"""`crackkeras review`"""

import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crackkeras.bars import say


def review(
    folder: Annotated[Path, Argument(help="The output folder of `predict` or `measure`.")],
    port: Annotated[int, Option(min=0, max=65535, help="The port on this computer. 0 is any free one.")] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the page's address.")] = False,
) -> None:
    """Check and correct a run's cracks in the browser. Each decision is saved at once."""
    import webbrowser

    from crackkeras.reporting.survey import open_survey
    from crackkeras.results.folder import DECISIONS
    from crackkeras.review.server import serving

    survey = open_survey(folder)
    with suppress(KeyboardInterrupt), serving(survey, port) as address:
        print(address, flush=True)
        say("Review at that address. Ctrl-C stops, and brings the report up to date.")
        if not no_browser:
            webbrowser.open(address)
        while True:
            time.sleep(1)
    if (survey.folder / DECISIONS).exists():
        say(f"See {survey.write_report()}")
