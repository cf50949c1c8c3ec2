"""A table's rows as Markdown, LaTeX or CSV."""

import csv
import io
import re
from collections.abc import Sequence

from crackkeras.evaluation.table import SCORES, TableRow
from crackkeras.reporting.tables import as_cell

_HEADS: tuple[str, ...] = (
    "model",
    "set",
    "runs",
    "images",
    "weights, M",
    "GFLOPs",
    "precision",
    "recall",
    "F1",
    "IoU",
    "mIoU",
)
_HEADS += ("ODS", "OIS", "tolerant F1", "F1 less the first's", "p")
_LATEX = {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "±": r"$\pm$"}
_LATEX |= {letter: f"${letter}$" for letter in "<>|"}


def as_markdown(rows: Sequence[TableRow]) -> str:
    head, *body = (
        [re.sub(r"[\\`*_<>|&~$]|\](?=[(\[])", r"\\\g<0>", cell) for cell in line] for line in _lines(rows)
    )
    rule = ["---" if number < 2 else "---:" for number in range(len(head))]
    return "".join(f"| {' | '.join(line)} |\n" for line in (head, rule, *body))


def as_latex(rows: Sequence[TableRow]) -> str:
    """A tabular, with the rules of the booktabs package."""

    def escaped(cell: str) -> str:
        return re.sub(r"[\\^~±<>|&%$#_{}]", lambda found: _LATEX.get(found[0], rf"\{found[0]}"), cell)

    lines = _lines(rows)
    # The braces keep a name that starts with [ or * from being read as an argument of the line before.
    head, *body = (
        " & ".join([f"{{{escaped(name)}}}", *map(escaped, rest)]) + r" \\" for name, *rest in lines
    )
    start = rf"\begin{{tabular}}{{ll{'r' * (len(lines[0]) - 2)}}}"
    return "\n".join([start, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])


def as_csv(rows: Sequence[TableRow]) -> str:
    """Scores as fractions, and a column for each number."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    scores = [f"{key}{ending}" for key in SCORES for ending in ("", "_sd")]
    against = ("f1_difference", "f1_difference_low", "f1_difference_high", "p_value")
    writer.writerow(["model", "set", "runs", "images", "weights", "flops", *scores, *against])
    for row in rows:
        weights, flops = row.size or (None, None)
        gap = row.against_first
        writer.writerow(
            [as_cell(row.name), as_cell(row.part), row.runs, row.images, weights, flops and round(flops)]
            + [number for key in SCORES for number in row.scores[key]]
            + [gap.get("difference"), *(gap.get("interval") or (None, None)), gap.get("p_value")]
        )
    return text.getvalue()


def _lines(rows: Sequence[TableRow]) -> list[tuple[str, ...]]:
    """The heads and the cells, in percent, without the columns that no row fills."""
    columns = zip(_HEADS, *map(_cells, rows), strict=True)
    return list(zip(*(column for column in columns if any(column[1:])), strict=True))


def _cells(row: TableRow) -> list[str]:
    size = [f"{row.size[0] / 1e6:.2f}", f"{row.size[1] / 1e9:.2f}"] if row.size else ["", ""]
    scores = [" ± ".join(f"{100 * n:.1f}" for n in row.scores[key] if n is not None) for key in SCORES]
    difference, interval, p = (row.against_first.get(key) for key in ("difference", "interval", "p_value"))
    gap = "" if difference is None else f"{100 * difference:+.1f}"
    gap += f" [{100 * interval[0]:+.1f}, {100 * interval[1]:+.1f}]" if interval else ""
    chance = "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"
    names = (" ".join(name.split()) for name in (row.name, row.part))
    return [*names, str(row.runs), str(row.images), *size, *scores, gap, chance]
