"""Telling a run's own pictures from a user's, so that a search for photos or labels passes them over."""

from pathlib import Path

RESULTS = "results.jsonl"
RUN = "run.json"
MASKS = "masks"
DETAILS = "details"


def is_run(folder: Path) -> bool:
    """Whether a folder is the output of `predict` or `measure`."""
    return (folder / RUN).is_file() and (folder / RESULTS).is_file()


def is_output(folder: Path) -> bool:
    """Whether a folder holds the masks or side files of some run, and so no photos and no labels."""
    return folder.name in (MASKS, DETAILS) and is_run(folder.parent)
