"""What `predict` and `measure` say when they end."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from crackkeras.survey.runner import Summary


def run_and_tell(run: Callable[[], Summary], out: Path) -> None:
    """Run a survey, sum it up on standard error, and exit with 1 if any input failed."""
    again = "What is done is kept: run the same command again to go on."
    try:
        tally = run()
    except KeyboardInterrupt:
        print(f"Stopped. {again}", file=sys.stderr)
        raise typer.Exit(130) from None
    except OSError as error:
        print(f"crackkeras: cannot go on writing {out}: {error.strerror or error}. {again}", file=sys.stderr)
        raise typer.Exit(1) from None
    counts = [f"{tally.done} done"]
    counts += [f"{tally.skipped} done before"] * bool(tally.skipped)
    counts += [f"{tally.failed} failed"] * bool(tally.failed)
    counts += [f"{tally.others} kept from other inputs of earlier runs"] * bool(tally.others)
    report = out / "report.html"
    print(f"{', '.join(counts)}. See {report if report.is_file() else out}", file=sys.stderr)
    if tally.failed:
        raise typer.Exit(1)
