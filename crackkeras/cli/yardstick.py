"""`crackkeras yardstick`"""

import json
import sys
from typing import Annotated

from typer import Option

from crackkeras.cli.evaluate import AsJson, DataDir, Out, Threshold
from crackkeras.cli.model_options import Fast, Model

_LINES = "bridges, masonry, left_out, gross, crack_free, scenes or steadiness. Repeat it."
_CONDITIONS = "native, half, twice, fourfold, darker, blurred, grey, moved or all. Repeat it."


def yardstick(
    model: Model = None,
    fast: Fast = False,
    split: Annotated[str, Option(help="val to steer by, test to report.")] = "val",
    line: Annotated[list[str] | None, Option(help=_LINES, show_default="all")] = None,
    condition: Annotated[list[str] | None, Option(help=_CONDITIONS, show_default="native")] = None,
    most: Annotated[int | None, Option(min=1, help="Take at most so many photos of each source.")] = None,
    threshold: Threshold = None,
    data_dir: DataDir = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on whole photos, on sources left out of its training, and on crack-free look-alikes."""
    from crackkeras.cli.score_tables import show_yardstick
    from crackkeras.detection.detector import Detector
    from crackkeras.evaluation.yardstick import measure_detector

    detector = Detector(model, fast=fast, threshold=threshold)
    readings = measure_detector(detector, split, line, condition or ["native"], most, data_dir)
    if as_json:
        print(json.dumps(readings.to_json(), indent=2))
    else:
        show_yardstick(readings.to_json())
    if out is not None:
        from crackkeras.evaluation.outputs import write_yardstick

        write_yardstick(out, readings)
        print(f"See {out / 'worst.png'}, and each line's worst photos beside it", file=sys.stderr)
