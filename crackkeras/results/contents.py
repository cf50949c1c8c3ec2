"""A run's records and its decisions together, kept up with whatever else writes to the folder."""

from collections.abc import Iterator
from pathlib import Path

from crackkeras.errors import InputError
from crackkeras.media.outputs import RESULTS
from crackkeras.results.decisions import Decision, Log
from crackkeras.results.folder import index_records, read_record, read_run
from crackkeras.results.records import Key, Record
from crackkeras.results.reviewed import Reviewed


def version_of(out: Path) -> str:
    """Changes whenever a run writes to the folder."""
    status = (out / RESULTS).stat()
    return f"{status.st_size}-{status.st_mtime_ns}"


class Contents:
    """What a folder holds, as of the last `refresh`. Iterating gives each picture as reviewed, by name.

    Attributes:
        places: Where each picture's record starts in `results.jsonl`.
        version: The folder's `version_of` that they are for.
    """

    def __init__(self, out: Path) -> None:
        self.out, self.log, self.version = out, Log(out), ""
        self.refresh()

    def refresh(self) -> None:
        self.log.refresh()
        if (version := version_of(self.out)) != self.version:
            self.run, self.places, self.version = read_run(self.out), index_records(self.out), version

    def __iter__(self) -> Iterator[Reviewed]:
        return map(self.reviewed, self.places)

    def found(self, key: Key) -> Record:
        """A record as the run made it."""
        if key not in self.places:
            image, frame = key
            like = [known for known in self.places if Path(known[0]).stem == Path(image).stem]
            name, number = next(iter(like or self.places), ("", None))
            raise InputError(
                f"{self.out} has no {image}{'' if frame is None else f' frame {frame}'}; give a name from "
                f"images.csv, such as {name!r}{'' if number is None else f' with frame={number}'}"
            )
        return read_record(self.out, self.places[key])

    def reviewed(self, key: Key, *more: Decision) -> Reviewed:
        """A picture with its decisions applied, and then any `more` that are not saved yet."""
        record = self.found(key)
        return Reviewed(self.out, self.run, record, [*self.log.about(record), *more])
