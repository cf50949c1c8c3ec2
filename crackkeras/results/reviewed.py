"""A record with a person's decisions applied to it, in the order in which they were made."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from crackkeras.measuring.pictures import Floats
from crackkeras.measuring.scale import Scale
from crackkeras.measuring.severity import UNDETERMINED, Standard
from crackkeras.media.masks import VOID
from crackkeras.results.decisions import Decision
from crackkeras.results.marks import NOWHERE, Flags, Mark, along, distances, links, marks_of, within
from crackkeras.results.records import Measures, Record, Run
from crackkeras.results.remeasuring import Remeasurer

_WHOLE_SHARE = 0.9
_LEAST_SHARE = 0.3  # An accepted crack of which a later run marks less than this is drawn in again.
_NEAR_PX = 24  # How far from a mark a gauge's reading or a note may be, and still be that mark's.


class Reviewed:
    """One picture as it stands after review. Marks keep their numbers, and new ones are numbered on.

    Attributes:
        found: The record as the run made it.
        marks: Cracks, marks in doubt and rejected marks, by number.
        cut, excluded: `(n, 2)` points along what was cut off, and along what lay in excluded regions.
        idle: The decisions that found nothing to act on, such as a note on a mark that a later run lacks.
        is_checked: Whether a person has looked over the whole picture.
    """

    def __init__(self, out: Path, run: Run, record: Record, decisions: Sequence[Decision]) -> None:
        self.out, self.run, self.found, self.decisions = out, run, record, list(decisions)
        self.marks = marks_of(out, record)
        self.cut = self.excluded = NOWHERE
        self.is_remeasured = False
        self.idle: list[Decision] = []
        # Nobody has seen what a later run marks differently.
        self.is_checked = any(one.kind == "check" and one.anchor == (record.crack_px,) for one in decisions)
        self._last_number = len(self.marks)
        self._anchored = {mark.anchor: mark for mark in self.marks} if decisions else {}
        self._measurer = Remeasurer(out, run, record)
        with self._measurer:
            for decision in decisions:
                self._apply(decision)
        for decision in decisions:
            if decision.kind in ("gauge", "note") and decision.lines:
                self._attach(decision)

    @property
    def record(self) -> Record:
        """The record with the cracks that now count, each with its `review`, `gauge_width_mm` and `note`."""
        found = self.found
        if not self.decisions:
            return found
        cracks = [self.measures(mark) for mark in self.marks if mark.counts]
        gained = sum(crack["area_px"] for crack in cracks) - sum(one["area_px"] for one in found.cracks or ())
        mm_per_px = self._measurer.mm_per_px
        return msgspec.structs.replace(
            found,
            cracks=None if found.unusable and not cracks else cracks,
            doubtful=[self.measures(mark) for mark in self.marks if not (mark.counts or mark.verdict)],
            crack_px=max((found.crack_px or 0) + gained, 0) if cracks or not gained else 0,
            scale=Scale.uniform(mm_per_px, "ruler").to_json() if mm_per_px else found.scale,
        )

    @property
    def notes(self) -> list[str]:
        """The notes and the gauges' readings that are on no crack."""
        return [
            one.text
            or f"A gauge read {one.mm:g} mm at pixel {one.lines[0][0][0]:.0f}, {one.lines[0][0][1]:.0f}"
            for one in self.decisions
            if one.kind in ("gauge", "note") and (one in self.idle or not one.lines)
        ]

    def measures(self, mark: Mark) -> Measures:
        review = mark.verdict if mark.verdict == "rejected" else mark.change or mark.verdict
        return mark.measures | {"review": review} | ({"doubt": None} if mark.counts else {})

    def confirmed(self) -> list[Mark]:
        """The cracks that a person has vouched for, one by one or with the whole picture."""
        return [mark for mark in self.marks if mark.counts and (mark.verdict or self.is_checked)]

    def changes(self) -> Counter[str]:
        """Counts of marks rejected, dismissed or promoted from doubt, cut or drawn, and regions excluded."""
        changes = Counter(excluded=len(self.regions()), cut=sum(one.kind == "cut" for one in self.decisions))
        for mark in self.marks:
            is_doubtful = bool(mark.measures.get("doubt"))
            changes["dismissed" if is_doubtful else "rejected"] += mark.verdict == "rejected"
            changes["promoted"] += is_doubtful and mark.counts
        changes["drawn"] = sum(one.kind == "add" for one in self.decisions)
        return +changes

    def nearest(self, point: Floats, most_px: float = _NEAR_PX) -> Mark | None:
        """The mark at a point. A rejected one comes last."""
        apart = {mark: np.hypot(*(mark.points - point).T).min() - mark.width_px / 2 for mark in self.marks}
        near = (mark for mark in self.marks if apart[mark] <= most_px)
        return min(near, key=lambda mark: (mark.verdict == "rejected", apart[mark]), default=None)

    def labels(self, *, only_judged: bool) -> NDArray[np.uint8]:
        """The whole picture's labels: 1 on the cracks that count, and void in excluded regions.

        With `only_judged`, whatever was marked and is neither confirmed nor refuted is void too.
        """
        sure = self.confirmed() if only_judged else [mark for mark in self.marks if mark.counts]
        crack = self._points(sure)
        width_px = max((mark.width_px for mark in self.marks + marks_of(self.out, self.found)), default=0)
        others = np.concatenate([self._points(self._without(sure)), self.cut, self.excluded])
        with Remeasurer(self.out, self.run, self.found) as measurer:
            measurer.strokes = self._measurer.strokes
            labels = np.zeros(measurer.masks[0].shape, np.uint8)
            if only_judged:
                for mask in measurer.masks:
                    labels[mask[:, :]] = VOID
                unjudged = self._points([mark for mark in self._without(sure) if not mark.verdict])
                labels[measurer.claim(self.false_points(), unjudged, width_px)[:, :]] = 0
            for region in self.regions():
                cv2.fillPoly(labels, [np.rint(region).astype(np.int32)], VOID)
            labels[measurer.claim(crack, others, width_px)[:, :]] = 1
        return labels

    def false_points(self) -> Floats:
        """Points along all that was rejected or cut off."""
        return np.concatenate([self._points([m for m in self.marks if m.verdict == "rejected"]), self.cut])

    def regions(self) -> list[Floats]:
        """The outlines of the excluded regions."""
        return [np.array(decision.lines[0]) for decision in self.decisions if decision.kind == "exclude"]

    def _apply(self, decision: Decision) -> None:
        same = self._anchored.get(decision.anchor)
        match decision.kind:
            case "accept" | "reject" if same:
                same.verdict = "accepted" if decision.kind == "accept" else "rejected"
            case "accept":
                self._accept(decision)
            case "cut" if same:
                self._remove(same, distances(same.points, along(decision.lines), 1) < 1, is_false=True)
            case "reject" | "cut":
                for mark, covered in self._covered(decision):
                    if covered.mean() >= _WHOLE_SHARE:
                        mark.verdict = "rejected"
                    else:  # What else this run has joined to it may be a crack.
                        self._remove(mark, covered, is_false=True)
            case "exclude":
                from skimage.measure import points_in_poly

                outline = np.array(decision.lines[0])
                for mark in [mark for mark in self.marks if within(mark.points, outline, 0).any()]:
                    self._remove(mark, points_in_poly(mark.points, outline), is_false=False)
            case "add":
                self._add(decision)
            case "scale":
                self._rescale(decision.mm / math.dist(*decision.lines[0]))

    def _covered(self, decision: Decision) -> list[tuple[Mark, Flags]]:
        """The marks that run along a decision's lines, and do not just cross, with the points that do."""
        points, found = along(decision.lines), []
        for mark in self.marks:
            reach = max(decision.width_px, mark.width_px) / 2 + 3
            if within(mark.points, points, reach).any():
                covered = np.isfinite(distances(mark.points, points, reach))
                if covered.mean() >= _WHOLE_SHARE or covered.sum() > 4 * reach:
                    found.append((mark, covered))
        return found

    def _accept(self, decision: Decision) -> None:
        found = self._covered(decision)
        for mark, covered in found:
            if covered.mean() >= 0.5:
                mark.verdict = "accepted"
        if sum(c.sum() for mark, c in found if mark.counts) < _LEAST_SHARE * len(along(decision.lines)):
            self._add(decision)

    def _remove(self, mark: Mark, gone: Flags, *, is_false: bool) -> None:
        """Take some of a mark's points away. Each piece that is left becomes a mark of its own."""
        from scipy.sparse.csgraph import connected_components

        if not gone.any():
            return
        if is_false:
            self.cut = np.concatenate([self.cut, mark.points[gone]])
        else:
            self.excluded = np.concatenate([self.excluded, mark.points[gone]])
        kept, pieces = mark.points[~gone], []
        count, piece = connected_components(links(kept, 6), directed=False) if len(kept) else (0, None)
        for number in range(count):
            pieces += self._measure([mark], kept[piece == number], mark.width_px, kept[piece != number])
        self._exchange([mark], [replace(new, verdict=mark.verdict, change="edited") for new in pieces])

    def _add(self, decision: Decision) -> None:
        """A line that starts, ends or runs on a crack becomes part of it, so that nothing counts twice."""
        points, lines = along(decision.lines), [np.array(line) for line in decision.lines]
        ends = np.concatenate([line[[0, -1]] for line in lines])
        shares = {mark: covered.mean() for mark, covered in self._covered(decision)}
        joined = [
            mark
            for mark in self.marks
            if (mark in shares or distances(ends, mark.points, mark.width_px / 2 + 4).min() < np.inf)
            and (mark.counts or (shares.get(mark, 0) >= 0.5 and not mark.verdict))
        ]
        self._measurer.strokes += [(line, decision.width_px) for line in lines]
        width_px = max([decision.width_px, *(mark.width_px for mark in joined)])
        found = self._measure(joined, np.concatenate([points, self._points(joined)]), width_px)
        # Lengthening a crack does not vouch for the rest of it.
        is_vouched = all(mark.verdict or shares.get(mark, 0) >= 0.5 for mark in joined)
        for mark in found:
            mark.measures["doubt"] = None
            mark.verdict = "accepted" if is_vouched else None
            mark.change = "edited" if any(old.change != "added" for old in joined) else "added"
        if found:
            self._exchange(joined, found)
        else:
            self.idle.append(decision)

    def _rescale(self, mm_per_px: float) -> None:
        self._measurer.mm_per_px = mm_per_px
        for mark in list(self.marks):
            unscaled = {name: None for name in mark.measures if "_mm" in name}
            unscaled_mark = replace(mark, measures=mark.measures | unscaled)
            unscaled_mark.measures["severity"] = mark.measures["severity"] and UNDETERMINED
            found = self._measure([mark], mark.points, mark.width_px) or [unscaled_mark]
            self._exchange([mark], [replace(new, verdict=mark.verdict, change=mark.change) for new in found])

    def _measure(
        self, old: list[Mark], points: Floats, width_px: float, rivals: Floats = NOWHERE
    ) -> list[Mark]:
        def others() -> Floats:
            return np.concatenate([rivals, self._points(self._without(old))])

        found = self._measurer.measure(points, others, np.concatenate([self.cut, self.excluded]), width_px)
        for mark in found if old else ():
            mark.measures |= {name: old[0].measures.get(name) for name in ("confidence", "doubt")}
        return found

    def _exchange(self, old: list[Mark], new: list[Mark]) -> None:
        """The longest of the new marks takes the first number of the old."""
        self.is_remeasured = True
        for at, mark in enumerate(sorted(new, key=lambda mark: -mark.measures["length_px"])):
            self._last_number += bool(at or not old)
            mark.measures["number"] = self._last_number if at or not old else old[0].number
        self.marks = sorted(self._without(old) + new, key=lambda mark: mark.number)
        self._anchored = {mark.anchor: mark for mark in self.marks}

    def _attach(self, decision: Decision) -> None:
        """Give a mark a note, or a gauge's width, which then sets its class."""
        if not (mark := self._anchored.get(decision.anchor) or self.nearest(np.array(decision.lines[0][0]))):
            self.idle.append(decision)
            return
        if decision.kind == "note":
            words = "; ".join(filter(None, (mark.measures.get("note"), decision.text)))
            mark.measures = mark.measures | {"note": words}
            return
        mark.measures = mark.measures | {"gauge_width_mm": decision.mm}
        if stored := self.run.settings.get("severity"):
            name, length_mm = (
                Standard.from_json(stored).name(decision.mm, decision.mm),
                mark.measures["length_mm"],
            )
            mark.measures |= {"severity": name, "length_mm_by_severity": length_mm and {name: length_mm}}

    def _without(self, some: Sequence[Mark]) -> list[Mark]:
        left_out = set(some)
        return [mark for mark in self.marks if mark not in left_out]

    @staticmethod
    def _points(marks: Sequence[Mark]) -> Floats:
        return np.concatenate([NOWHERE, *(mark.points for mark in marks)])
