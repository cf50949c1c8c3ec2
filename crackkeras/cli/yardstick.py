"""`crackkeras yardstick`"""

import json
from typing import Annotated

from typer import Option

from crackkeras.cli.evaluate import AsJson, DataDir, Out, Threshold


def yardstick(
    model: Annotated[str, Option(help="A shipped network's name, or a bundle's folder.")] = "hairlinenet",
    split: Annotated[str, Option(help="val to steer by, test to report.")] = "val",
    condition: Annotated[
        list[str] | None,
        Option(help="native, half, twice, fourfold, darker, blurred or grey. Repeat it.", show_default="all"),
    ] = None,
    most: Annotated[int | None, Option(min=1, help="Take at most so many photos of each source.")] = None,
    threshold: Threshold = None,
    data_dir: DataDir = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on sources left out of its training, on crack-free photos, and on poorer pictures."""
    from crackkeras.cli.score_tables import show_yardstick
    from crackkeras.data.sets.loading import load_dataset
    from crackkeras.detection.detector import Detector
    from crackkeras.evaluation import yardstick as stick

    detector = Detector(model, threshold=threshold)
    merged, camvid = (load_dataset(name, data_dir=data_dir) for name in ("merged", "camvid"))
    left_out, crack_free = stick.choose_examples(merged, camvid, split, most)
    stick.check_left_out(detector.bundle.card, left_out)
    report = {"model": model, "split": split} | stick.yardstick(
        detector.probability,
        detector.threshold,
        left_out,
        crack_free,
        conditions=condition or tuple(stick.CONDITIONS),
    )
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        show_yardstick(report)
    if out is not None:
        from crackkeras.evaluation.evaluate import evaluate_many
        from crackkeras.evaluation.outputs import write_evaluation

        write_evaluation(out, evaluate_many({model: detector}, left_out + crack_free))
        (out / "scores.json").write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
