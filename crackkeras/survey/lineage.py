"""What `measure` takes over from the run behind its inputs: names, origins, failures and decisions."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from crackkeras.measuring.pictures import Windowed
from crackkeras.media.outputs import is_run
from crackkeras.reporting.survey import write_summaries
from crackkeras.results import journal
from crackkeras.results.contents import Contents
from crackkeras.results.decisions import Decision, Log
from crackkeras.results.folder import read_records, read_run
from crackkeras.results.origins import Exported, origin_of, pixels_digest, read_export
from crackkeras.results.paths import located
from crackkeras.results.records import Origin
from crackkeras.results.sources import Source, file_digest
from crackkeras.survey.inputs import with_scales
from crackkeras.survey.labelled import Labelled


class Lineage:
    """Some things to measure, set against the runs and the exports that they came from.

    Attributes:
        items: Those given, under their first names.
    """

    def __init__(self, found: Sequence[Labelled], given: Sequence[Path]) -> None:
        self._exported: dict[Path, Exported] = {}
        self._runs, exports = cache(Contents), cache(read_export)
        self._logs, self._lock = cache(Log), threading.Lock()
        self.items = []
        for item in found:
            root = next((folder for folder in item.path.parents if exports(folder)), None)
            if root and (export := exports(root)):
                name = item.path.relative_to(root).with_suffix("").as_posix()
                if exported := export.photos.get(name) or export.photos.get(name.removeprefix("images/")):
                    self._exported[item.path] = exported
                    if name in export.photos:
                        item = replace(item, name=exported.image)
            self.items.append(item)
        self._left_out = {
            name: why
            for path in given
            if (export := exports(path.resolve()))
            for name, why in export.left_out.items()
        }

    def left_out(self, out: Path) -> dict[str, str]:
        """Why the exports lack some of their runs' inputs, by name, with those that `out` knows of."""
        return (read_run(out).left_out if is_run(out) else {}) | self._left_out

    def sources(self, scales: Path | None) -> list[Source]:
        """Exporting parts photos that share a stem, but a table of scales knows them as they were."""
        sources = [item.as_source() for item in self.items]
        as_first = [
            replace(source, photo=Path(exported.image))
            if (exported := self._exported.get(source.path))
            else source
            for source in sources
        ]
        scaled = zip(sources, with_scales(as_first, scales), strict=True)
        return [replace(source, mm_per_px=first.mm_per_px) for source, first in scaled]

    def origin(self, item: Labelled, mask: Windowed) -> Origin | None:
        """Who first marked an item, and whether its mask has been edited since."""
        if item.origin:
            run, record = item.origin
            origin = origin_of(self._runs(run).run, record)
            is_edited = record.mask_digest not in (None, file_digest(item.path))
        elif (exported := self._exported.get(item.path)) and isinstance(mask, np.ndarray):
            origin, is_edited = exported.origin, pixels_digest(mask) != exported.mask
        else:
            return None
        return msgspec.structs.replace(origin, edited=origin.edited or is_edited)

    def carry_decisions(self, item: Labelled, out: Path, image: str) -> bool:
        """Give `out` those of an item's decisions that it lacks, and say whether there were any."""
        if not (history := self._history(item)):
            return False
        with self._lock:
            log = self._logs(out)
            if new := [msgspec.structs.replace(one, image=image) for one in history if one not in log]:
                log.add(new)
        return bool(new)

    def catch_up(self, out: Path) -> None:
        """Carry the newer decisions about items that a rerun has skipped, and then make the report again."""
        items = {item.path: item for item in self.items}
        named = [(items.get(located(out, record.source)), record.image) for record in read_records(out)]
        if sum(self.carry_decisions(item, out, image) for item, image in named if item):
            with journal.hold(out):
                write_summaries(out)

    def _history(self, item: Labelled) -> list[Decision]:
        if item.origin:
            return self._runs(item.origin[0]).log.history(item.origin[1])
        return exported.decisions if (exported := self._exported.get(item.path)) else []
