"""The report's account of who found the cracks, and of what a person then confirmed and changed."""

from collections import Counter

from crackkeras.reporting.tables import Row
from crackkeras.results.contents import Contents
from crackkeras.results.origins import origin_of
from crackkeras.results.reviewed import Reviewed

_WORDS = {
    "rejected": "crack{s} rejected",
    "promoted": "mark{s} in doubt accepted",
    "dismissed": "mark{s} in doubt rejected",
    "drawn": "crack{s} drawn in",
    "cut": "part{s} cut off",
    "excluded": "region{s} excluded",
    "gauge": "width{s} read by gauge",
}


class Account:
    """Gathered one picture at a time.

    Attributes:
        models: How many pictures each model marked, by its name, checksum and threshold. None is no model.
        confirmed, cracks: How many cracks a person vouched for, of how many.
        looked_over: How many pictures a person looked over as a whole.
        days: Those on which decisions were made.
        changed: The row of each picture that was changed, with its `changes` and the cracks first `found`.
        stale: The `id` of each decision about pictures that the run no longer has.
    """

    def __init__(self, contents: Contents) -> None:
        self.models: Counter[tuple[str, str, float | None] | None] = Counter()
        self.confirmed = self.cracks = self.looked_over = 0
        self.days: set[str] = set()
        self.changed: list[Row] = []
        self.stale = {decision.id for decision in contents.log.standing()}

    def add(self, photo: Reviewed, row: Row) -> None:
        self.stale -= {decision.id for decision in photo.decisions}
        if photo.found.error or photo.found.copy_of:
            return
        origin = origin_of(photo.run, photo.found)
        model = origin.model
        self.models[(model.name, model.checksum[:16], origin.threshold) if model else None] += 1
        self.cracks += row["cracks"] or 0
        self.confirmed += len(photo.confirmed())
        self.looked_over += photo.is_checked
        self.days.update(decision.time[:10] for decision in photo.decisions)
        if changes := self.changes_of(photo):
            self.changed.append(row | {"changes": changes, "found": origin.cracks})

    @staticmethod
    def changes_of(photo: Reviewed) -> str:
        """In words, and empty for none."""
        origin, kinds = photo.found.origin, Counter(decision.kind for decision in photo.decisions)
        counts = photo.changes() + Counter(origin.changes if origin else {}) + Counter(gauge=kinds["gauge"])
        parts = [
            f"{n} {words.format(s='s' * (n > 1))}" for name, words in _WORDS.items() if (n := counts[name])
        ]
        parts += ["scale set from a ruler"] * bool(kinds["scale"])
        return ", ".join(parts + ["corrected in a labelling tool"] * bool(origin and origin.edited))
