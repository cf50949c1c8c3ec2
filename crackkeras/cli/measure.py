"""`crackkeras measure`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crackkeras.cli import measuring_options as options
from crackkeras.cli.surveying import run_and_tell
from crackkeras.measuring.settings import Measuring


def measure(
    masks: Annotated[list[Path], Argument(help="Masks, labelled folders, or the folder of an earlier run.")],
    out: Annotated[Path, Option(help="The folder for the results. A run that was stopped goes on in it.")],
    photos: Annotated[
        Path | None, Option(metavar="DIR", help="The masks' photos. Without them, widths are the masks' own.")
    ] = None,
    crack_label: Annotated[str | None, Option(help="Which of several classes is crack.")] = None,
    mm_per_px: options.MmPerPx = None,
    scales: options.Scales = None,
    marker_mm: options.MarkerMm = None,
    severity: options.Severity = None,
    severity_width: options.SeverityWidth = None,
    road_direction: options.RoadDirection = None,
) -> None:
    """Measure and report the cracks in masks or labels, such as predictions corrected in LabelMe."""
    from crackkeras.survey.measure import measure as run

    measuring = Measuring(
        mm_per_px=mm_per_px,
        scales=scales,
        marker_mm=marker_mm,
        severity=severity,
        severity_width=severity_width,
        road_direction_deg=road_direction,
    )
    run_and_tell(lambda: run(masks, out, photos=photos, measuring=measuring, crack_label=crack_label), out)
