"""Run every timing in scripts/benchmarks, one after another. Leave the machine idle meanwhile."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

FOLDER = Path(__file__).with_name("benchmarks")


def run(script: str, *arguments: str | Path, python: str = sys.executable) -> None:
    print(f"\n== {script}", flush=True)
    subprocess.run([python, FOLDER / f"{script}.py", *arguments], check=True)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("peer_python", help="a Python with torch, segmentation-models-pytorch and onnx")
    options.add_argument("--photos", type=Path, default=Path(__file__).parents[1] / "examples")
    given = options.parse_args()
    photos = ("--photos", given.photos)
    with tempfile.TemporaryDirectory() as peers:
        run("peers", peers, python=given.peer_python)
        unet = Path(peers, "unet-resnet34.onnx")
        run("predict_speed", unet, *sorted(set(Path(peers).iterdir()) - {unet}), *photos)
    for script in ("features", "predict_many", "predict_raster", "predict_cluster"):
        run(script, *photos)
    for script in ("network", "report_size", "scoring", "data_check", "training"):
        run(script)


if __name__ == "__main__":
    main()
