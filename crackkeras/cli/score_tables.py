"""The JSON of `evaluate` and `yardstick`, as tables for people."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table

from crackkeras.scoring.counts import POOLED
from crackkeras.scoring.intervals import MIN_PHOTOS

Report = dict[str, Any]
_TITLES = {
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "iou": "crack IoU",
    "miou": "two-class mIoU",
}
_TITLES |= {"tolerant_f1": "tolerant F1", "centreline_iou": "centreline IoU"}
_BY_AREA = {"f1": "F1 by area", "interval": ""}
_BY_LENGTH = {"length_f1": "by length", "length_precision": "precision", "length_recall": "recall"}
_YARDSTICK = (
    ("Cracks", "left_out", ("bridges", "masonry", "left_out"), _BY_AREA | _BY_LENGTH),
    ("Gross cracks", "gross", ("gross",), {"found": "found", "found_or_doubtful": "found or doubtful"}),
    ("False alarms", "crack_free", ("crack_free", "scenes"), {"share": "flagged"}),
)


def show_scores(report: Report, names: Sequence[str]) -> None:
    """Print one model's scores under their protocols, or two models' side by side."""
    console, truth = _console(), report["truth"]
    console.print(
        f"Labels: {truth['name']}, {truth['split']}: {report['images']} images "
        f"of {report['source_photos']} source photos{'; ' + truth['rule'] if truth['rule'] else ''}"
    )
    for name, scores in zip(names, (report, report.get("against", {})), strict=False):
        files = scores["predictions"]
        said = f": {files['rule']}" if "rule" in files else f" at threshold {scores['threshold']:g}"
        said += ", averaged over flips" if files.get("flips") else ""
        said += f"; {files['unscored']} other files were not scored" if files.get("unscored") else ""
        console.print(f"Predictions: {name}{said}")
    if "comparison" in report:
        _show_comparison(console, report, names)
        return

    def section(part: Report | None, rows: dict[str, str]) -> None:
        if part is not None:
            console.print(f"\n{part['protocol'][0].upper()}{part['protocol'][1:]}", style="bold")
            ranges = part.get("intervals", {})
            cells = ((title, _percent(part[key]), _range(ranges.get(key))) for key, title in rows.items())
            console.print("\n".join(f"  {a:<26}{b:>6}  {c}".rstrip() for a, b, c in cells))

    pooled, alarms = {name: _TITLES[name] for name in POOLED}, report["false_alarms"]
    section(report, pooled)
    section(report["per_image"], pooled)
    section(report["tolerant"], {name: _TITLES[name] for name in ("precision", "recall", "f1")})
    section(report["centreline"], {"iou": "centreline IoU"})
    if report["ods"]:
        section(report["ods"], {"f1": f"ODS, at {report['ods']['threshold']:g}"})
        section(report["ois"], {"f1": "OIS", "mean_f1": "OIS, as a mean of images"})
        section(report["average_precision"], {"value": "average precision"})
    section(alarms, {"share": f"false alarms, {alarms['flagged']} of {alarms['images']}"})
    if report["source_photos"] < MIN_PHOTOS:
        console.print(f"\nIn percent. Intervals need at least {MIN_PHOTOS} source photos.")
    else:
        console.print(f"\nIn percent. In brackets: {report['intervals']['protocol']}.")


def show_yardstick(report: Report) -> None:
    """Print a table for each kind of line under each condition, with a row for each source."""
    console = _console()
    console.print(
        f"{report['model']} at threshold {report['threshold']:g}, {report['split']} split, in percent"
    )
    if missing := report.get("missing"):
        console.print(f"Not scored, as --data-dir lacks them: {', '.join(missing)}")
    for condition, lines in report["conditions"].items():
        for title, kind, names, columns in _YARDSTICK:
            rows = [
                [name, str(part.get("images", "")), *(_cell(key, part.get(key)) for key in columns)]
                for line in names
                if line in lines
                for name, part in _parts(line, lines[line]).items()
            ]
            if rows:
                console.print(f"\n{title}, {condition}: {report['protocol'][kind]}", style="bold")
                console.print(_table(["", "photos", *columns.values()], rows))
    if steady := report.get("steadiness"):
        console.print(f"\nSteadiness: {steady['images']} {report['protocol']['steadiness']}", style="bold")
        console.print(f" median change in total length at half size  {_percent(steady['length_change']):>6}")
        console.print(f" IoU of the masks, in place and moved        {_percent(steady['moved_iou']):>6}")
    console.print(f"\nIn brackets: {report['protocol']['interval']}.")


def _parts(line: str, scores: Report) -> Report:
    if len(scores["sources"]) < 2:
        return {line: scores["pooled"]}
    sources = {f"  {name}": part for name, part in scores["sources"].items()}
    return {line: scores["pooled"], **sources, "  their mean": scores.get("mean", {})}


def _cell(key: str, score: Any) -> str:
    return _range(score) if key == "interval" else _percent(score)


def _show_comparison(console: Console, report: Report, names: Sequence[str]) -> None:
    comparison = report["comparison"]
    rows = [
        [
            *(_TITLES[key], _percent(score["first"]), _percent(score["second"])),
            *(_percent(score["difference"], "+"), _range(score["interval"], "+"), _p(score["p_value"])),
        ]
        for key, score in comparison["scores"].items()
    ]
    alarms = (scores["false_alarms"] for scores in (report, report["against"]))
    rows.append(["false alarms", *(f"{a['flagged']} of {a['images']}" for a in alarms)])
    console.print("", _table(["", "first", "second", "difference", "interval", "p"], rows))
    within = (
        f", tolerant and centreline within {report['tolerant']['tolerance_px']} px"
        if report["tolerant"]
        else ""
    )
    console.print(f"\nIn percent, from pooled counts{within}; {comparison['protocol']}.\n")
    f1 = comparison["scores"]["f1"]
    if f1["more_than_noise"]:
        verdict = f"{names[f1['difference'] < 0]} has the higher F1, by more than noise."
    elif f1["interval"]:
        verdict = "The difference in F1 is within noise."
    else:
        verdict = f"No verdict: that needs at least {MIN_PHOTOS} source photos, and cracks in them."
    console.print(verdict, style="bold")


def _console() -> Console:
    return Console(markup=False, emoji=False, highlight=False, soft_wrap=True, width=200)


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(box=None)
    for number, head in enumerate(heads):
        table.add_column(head, justify="right" if number else "left")
    for row in rows:
        table.add_row(*row)
    return table


def _percent(score: float | None, sign: str = "") -> str:
    return "-" if score is None else f"{100 * score:{sign}.2f}"


def _range(interval: Sequence[float] | None, sign: str = "") -> str:
    return f"[{_percent(interval[0], sign)}, {_percent(interval[1], sign)}]" if interval else ""


def _p(p_value: float | None) -> str:
    return "-" if p_value is None else "<0.001" if p_value < 0.001 else f"{p_value:.3f}"
