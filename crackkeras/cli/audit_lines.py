"""The findings of `data check`, as lines for people."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crackkeras.data.audit.checks import Audit

SHOWN = 10


def section(title: str, lines: Sequence[object], shown: int = SHOWN) -> list[str]:
    more = [f"and {len(lines) - shown} more; `crackkeras data check --json` lists all"] * (len(lines) > shown)
    return (
        ["", f"{title} ({len(lines)}):", *(f"  {line}" for line in [*lines[:shown], *more])] if lines else []
    )


def audit_lines(audit: Audit) -> list[str]:
    lines = [
        f"Labels: {audit.format}",
        *(f"  {count} read as: {rule}" for rule, count in audit.rules.items()),
    ]
    lines += ["", "split    photos  source photos  empty masks  crack share  label width, px (10%, 50%, 90%)"]
    for name, facts in audit.splits.items():
        counts = (
            f"{facts.photos:>7}{facts.source_photos:>15}{facts.empty_masks:>13}{facts.crack_share:>13.2%}"
        )
        widths = ", ".join(map(str, facts.label_width_px or [])) or "-"
        lines.append(f"{name if len(audit.splits) > 1 else 'all':<8}{counts}  {widths}")
    leaks = {
        by: [
            "; ".join(
                f"{split}: {photos[0]}" + f" and {len(photos) - 1} more" * (len(photos) > 1)
                for split, photos in leak.photos.items()
            )
            for leak in audit.leaks
            if leak.by == by
        ]
        for by in ("name", "look")
    }
    lines += section("Empty masks", audit.empty_masks, 3) + section("Passed over", audit.notes)
    lines += section("Labels that lie on no dark line, to be looked at", audit.on_nothing)
    lines += section("Problems", audit.problems)
    lines += section("Leaks by name: source photos in more than one split", leaks["name"])
    lines += section("Leaks by look: the same surface in two splits", leaks["look"])
    if audit.leaks:
        within = all(leak.photos.keys() <= audit.splits.keys() for leak in audit.leaks)
        fix = (
            "`crackkeras data split --afresh` makes splits without them"
            if within
            else "Take those photos out"
        )
        return [*lines, "", f"Leaks flatter scores. {fix}."]
    if audit.problems:
        return lines
    return [
        *lines,
        "",
        "No problems and no leaks." if len({one.split for one in audit.checked}) > 1 else "No problems.",
    ]
