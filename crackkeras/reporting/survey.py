"""A run's folder as its users see it."""

import os
from collections.abc import Iterator
from pathlib import Path

from crackkeras.errors import InputError
from crackkeras.reporting.geojson import write_geojson
from crackkeras.results import journal
from crackkeras.results.edits import new_summaries
from crackkeras.results.folder import RESULTS, RUN, is_run, read_records, read_run
from crackkeras.results.records import Record


class Survey:
    """The output folder of `predict` or `measure`.

    Attributes:
        folder: Its path.
        run: The `model` and the `settings` that made it.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.run = folder, read_run(folder)

    def records(self) -> Iterator[Record]:
        """Each photo, raster or frame, in order of name. The fields of `results.jsonl` are its attributes."""
        return read_records(self.folder)

    def write_report(self) -> Path:
        """Make the tables and the report again, and return the report's path."""
        if self.run.settings.get("masks_only"):
            raise InputError(f"{self.folder} has only masks; run: crackkeras measure {self.folder} --out DIR")
        with journal.hold(self.folder):
            write_summaries(self.folder)
        return self.folder / "report.html"


def open_survey(folder: str | os.PathLike[str]) -> Survey:
    """Open the output folder of `crackkeras predict` or `crackkeras measure`."""
    if not is_run(path := Path(folder).expanduser()):
        raise InputError(f"{path} has no {RUN} and {RESULTS}; give the --out folder of predict or measure")
    return Survey(path)


def write_summaries(out: Path) -> None:
    """Write the tables, the report and, for georeferenced inputs, the GeoJSON. The caller holds `out`."""
    from crackkeras.reporting.report import write_report
    from crackkeras.reporting.tables import write_tables

    with new_summaries(out):
        write_tables(out)
        write_geojson(out)
        write_report(out)
