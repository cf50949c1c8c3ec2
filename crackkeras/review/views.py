"""What the page is told of a survey, and of one picture."""

from typing import Any

from crackkeras.errors import InputError
from crackkeras.reporting.tables import in_natural_order, severity_classes
from crackkeras.reporting.totals import badness
from crackkeras.results.contents import Contents
from crackkeras.results.marks import Mark
from crackkeras.results.originals import photo_path
from crackkeras.results.records import Key
from crackkeras.results.reviewed import Reviewed

_WIDTHS = ("mean_width", "max_width", "max_width_low", "max_width_high", "width_under")
_SHOWN = (
    *("severity", "confidence", "doubt", "gauge_width_mm", "note"),
    *(f"{name}_{unit}" for name in ("length", *_WIDTHS) for unit in ("px", "mm")),
)


def survey_view(contents: Contents) -> dict[str, Any]:
    """The pictures, and the queue: cracks worst first, then marks in doubt, then each picture as a whole."""
    classes, keys = severity_classes(contents.run), in_natural_order(contents.places)
    ranked: dict[str, list[tuple[tuple[float, ...], list[Any]]]] = {
        "cracks": [],
        "doubtful": [],
        "photos": [],
    }
    failed = []
    for at, key in enumerate(keys):
        photo = contents.reviewed(key)
        if photo.found.error:
            failed.append(photo.found.error)
        elif not photo.found.copy_of:
            for mark in photo.marks:
                item = [at, mark.number, mark.verdict, mark.measures["length_px"]]
                section = "doubtful" if mark.measures.get("doubt") else "cracks"
                ranked[section].append((badness(mark.measures, classes), item))
            ranked["photos"].append(((), [at, None, "accepted" if photo.is_checked else None]))
    return {
        "title": contents.out.resolve().name,
        "version": contents.version,
        "seen": len(contents.log.entries),
        "names": list(map(_name, keys)),
        "failed": failed,
        "queue": {
            section: [item for _, item in sorted(items, key=lambda pair: pair[0], reverse=True)]
            for section, items in ranked.items()
        },
    }


def photo_view(photo: Reviewed) -> dict[str, Any]:
    record = photo.record
    warning = record.unusable and f"Too poor to judge: {record.unusable}. Cracks may have been missed."
    try:
        has_tiles = True
        if photo_path(photo.out, record) is None:
            warning = "There is no photo, so this is the mask."
    except InputError as error:
        has_tiles, warning = False, f"Only a small copy can be shown: {error}"
    return {
        "width": record.width,
        "height": record.height,
        "scale": record.scale,
        "has_tiles": has_tiles,
        "has_preview": bool(record.preview),
        "warning": warning,
        "is_checked": photo.is_checked,
        "marks": list(map(_mark_view, photo.marks)),
        "decisions": [
            {"id": one.id, "kind": one.kind, "mm": one.mm, "text": one.text}
            | ({} if one.kind in ("accept", "reject") else {"lines": one.lines})
            for one in photo.decisions
        ],
    }


def _mark_view(mark: Mark) -> dict[str, Any]:
    return {name: mark.measures.get(name) for name in _SHOWN} | {
        "number": mark.number,
        "verdict": mark.verdict,
        "change": mark.change,
        "lines": mark.read_shape()["centrelines"],
        "mask_width_px": mark.width_px,
        "widest": mark.widest[0].tolist(),
        "across": mark.widest[1].round(3).tolist(),
    }


def _name(key: Key) -> str:
    return key[0] if key[1] is None else f"{key[0]}, frame {key[1]}"
