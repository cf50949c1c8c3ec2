"""`crackkeras predict`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crackkeras.cli import measuring_options as options
from crackkeras.cli.model_options import Fast, Model
from crackkeras.cli.surveying import run_and_tell
from crackkeras.measuring.settings import Measuring


def predict(
    inputs: Annotated[list[Path], Argument(help="Photos, GeoTIFFs, videos, or folders of them.")],
    out: Annotated[Path, Option(help="The folder for the results. A run that was stopped goes on in it.")],
    model: Model = None,
    fast: Fast = False,
    threshold: Annotated[
        float | None, Option(help="The least probability that counts as crack.", show_default="the model's")
    ] = None,
    masks_only: Annotated[
        bool, Option("--masks-only", help="Leave out measures, tables and the report.")
    ] = False,
    every: Annotated[float, Option(help="Seconds between the frames taken from a video; 0 takes all.")] = 1,
    threads: Annotated[int | None, Option(help="How many cores to use.", show_default="all")] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler whose workers see the same files.")
    ] = None,
    mm_per_px: options.MmPerPx = None,
    scales: options.Scales = None,
    marker_mm: options.MarkerMm = None,
    severity: options.Severity = None,
    severity_width: options.SeverityWidth = None,
    road_direction: options.RoadDirection = None,
) -> None:
    """Find, measure and report the cracks in photos, orthomosaics and videos."""
    from crackkeras.survey.predict import predict as run

    measuring = Measuring(
        mm_per_px=mm_per_px,
        scales=scales,
        marker_mm=marker_mm,
        severity=severity,
        severity_width=severity_width,
        road_direction_deg=road_direction,
    )
    run_and_tell(
        lambda: run(
            inputs,
            out,
            model=model,
            fast=fast,
            threshold=threshold,
            masks_only=masks_only,
            measuring=measuring,
            every_s=every,
            threads=threads,
            cluster_address=cluster,
        ),
        out,
    )
