"""A run's folder as its users see it."""

import os
from collections.abc import Iterator
from pathlib import Path

from crackkeras.errors import InputError
from crackkeras.media.outputs import RESULTS, RUN, is_run
from crackkeras.reporting.geojson import write_geojson
from crackkeras.reporting.heading import update_heading
from crackkeras.results import journal
from crackkeras.results.contents import Contents
from crackkeras.results.deciding import Decider
from crackkeras.results.edits import new_summaries
from crackkeras.results.folder import is_written
from crackkeras.results.records import Record


class Survey(Decider):
    """The output folder of `predict` or `measure`, with what a person has decided about it.

    Attributes:
        folder: Its path.
        run: The `model` and the `settings` that made it.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.run = self.contents.run

    def records(self) -> Iterator[Record]:
        """Each photo, raster or frame, in order of name, with every decision applied.

        The fields of `results.jsonl` are its attributes.
        """
        return (photo.record for photo in Contents(self.folder))

    def write_report(
        self,
        *,
        structure: str | None = None,
        client: str | None = None,
        inspector: str | None = None,
        send: str | os.PathLike[str] | None = None,
    ) -> Path:
        """Make the tables, the drawings and the report, with every decision applied. Returns its path.

        Args:
            structure, client, inspector: For its heading. The folder remembers them, and "" clears one.
            send: Where to write, as well, a report that needs no other file. Its path is then returned.
        """
        from crackkeras.reporting.report import write_report

        self.check_measured()
        path = None if send is None else Path(send).expanduser()
        if path and (
            path.suffix.lower() not in (".html", ".htm") or is_written(path.resolve(), self.folder.resolve())
        ):
            raise InputError(f"{path} cannot be the file to send; give a new name that ends in .html")
        try:
            with journal.hold(self.folder):
                update_heading(self.folder, structure=structure, client=client, inspector=inspector)
                contents = write_summaries(self.folder, with_dxf=True)
                if path:
                    write_report(contents, send=path)
        except OSError as error:
            raise InputError(f"{path or self.folder} cannot be written ({error.strerror})") from error
        return path or self.folder / "report.html"

    def check_measured(self) -> None:
        if self.run.settings.get("masks_only"):
            raise InputError(f"{self.folder} has only masks; run: crackkeras measure {self.folder} --out DIR")


def open_survey(folder: str | os.PathLike[str]) -> Survey:
    """Open the output folder of `crackkeras predict` or `crackkeras measure`."""
    if not is_run(path := Path(folder).expanduser()):
        raise InputError(f"{path} has no {RUN} and {RESULTS}; give the --out folder of predict or measure")
    return Survey(path)


def write_summaries(out: Path, *, with_dxf: bool = False) -> Contents:
    """Write the tables, the report and any GeoJSON, and return what they tell of. The caller holds `out`."""
    from crackkeras.reporting.report import write_report
    from crackkeras.reporting.tables import write_tables

    contents = Contents(out)
    with new_summaries(out):
        write_tables(contents)
        write_geojson(contents)
        if with_dxf:  # Its library alone takes longer to import than a small run takes.
            from crackkeras.reporting.dxf import write_dxf

            write_dxf(contents)
        write_report(contents)
    return contents
