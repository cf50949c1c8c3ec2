"""Every feature through Python and through the command line, on one small photo, 1,000, and one of 12 MP.

Each cell is a new process, with its start-up. The two interfaces take turns, so that both meet the same load.
"""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray
from runs import CRACKKERAS, cost, mosaics, parser, write_jpegs

SMALL, LARGE = (192, 256), (3000, 4000)
PREDICT = "from crackkeras.survey.predict import predict; predict([{photos!r}], {out!r}, model={model!r}"
# For each feature, a Python program and a command's arguments. Later rows read what the second one wrote.
FEATURES = {
    "reading": (
        "from pathlib import Path; from crackkeras.media.photos import read_photo\n"
        "for path in Path({photos!r}).iterdir(): read_photo(path)",
        None,
    ),
    "masks": (PREDICT + ", masks_only=True)", "predict {photos} --out {out} --model {model} --masks-only"),
    "masks, measures and report": (PREDICT + ")", "predict {photos} --out {out} --model {model}"),
    "measures and report": (
        "from crackkeras.survey.measure import measure; measure([{masks!r}], {out!r}, photos={photos!r})",
        "measure {masks} --photos {photos} --out {out}",
    ),
    "scoring": (
        "import crackkeras; crackkeras.evaluate({masks!r}, {masks!r}).to_json()",
        "evaluate {masks} {masks} --json",
    ),
    "data check": (
        "from pathlib import Path; from crackkeras.data.audit.checks import audit_folder\n"
        "audit_folder(Path({set!r}))",
        "data check {set} --sheet {out}.png",
    ),
}


def both_ways(feature: str, places: dict[str, str]) -> str:
    """The cells of one feature on one input."""
    program, arguments = FEATURES[feature]
    commands = [[sys.executable, "-c", program.format(**places)]]
    commands += [[*CRACKKERAS, *(word.format(**places) for word in arguments.split())]] if arguments else []
    cells = []
    for command in commands:
        shutil.rmtree(places["out"], ignore_errors=True)
        spent = cost(*command)
        cells.append(f"{spent.wall_s:.1f} s, {spent.peak_mib:.0f} MiB")
    return " | ".join([*cells, "-"][:2])


def write_video(path: Path, pictures: Iterator[NDArray[np.uint8]], seconds: int) -> None:
    """Full HD at 25 frames a second, panning over a new picture in each second."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=25, options={"preset": "ultrafast"})
        stream.cctx.height, stream.cctx.width = 1080, 1920
        for picture in islice(pictures, seconds):
            for left in range(0, 50, 2):
                container.mux(
                    stream.encode(av.VideoFrame.from_ndarray(picture[:, left : left + 1920], "rgb24"))
                )
        container.mux(stream.encode())


def untrained_bundle(network: str, folder: Path) -> str:
    """Random weights, which change no timing, fed as the network's recipe says."""
    from crackkeras.inference.card import Card, write_card
    from crackkeras.models.registry import build
    from crackkeras.training.export import export
    from crackkeras.training.recipe import load_recipe

    folder.mkdir()
    build(network, {}, size=None, pretrained=False).save(folder / "model.keras")
    write_card(folder, Card(network, load_recipe(network).feeding))
    export(folder, "onnx", folder / "model.onnx")
    return str(folder)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--networks", nargs="*", default=["depthcracknet", "swin_denseaspp"])
    given = options.parse_args()
    print("| feature | input | Python | command |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        inputs = {}
        for count, shape in ((1, SMALL), (100, SMALL), (1000, SMALL), (1, LARGE)):
            title, folder = f"{count:,} of {shape[1]} x {shape[0]}", Path(scratch, str(len(inputs)))
            folder.mkdir()
            photos = write_jpegs(folder / "images", mosaics(given.photos, *shape), count)
            places = {"set": folder, "photos": photos, "masks": folder / "masks", "out": f"{folder}-out"}
            inputs[title] = {name: str(place) for name, place in places.items()} | {"model": given.model}
        for feature in FEATURES:
            for title, places in inputs.items():
                print(f"| {feature} | {title} | {both_ways(feature, places)} |", flush=True)
                if feature == "masks":
                    shutil.move(Path(places["out"], "masks"), places["masks"])
        one, hundred, _, large = inputs
        for seconds in (3, 30):
            write_video(video := Path(scratch, f"{seconds}.mp4"), mosaics(given.photos, 1080, 1970), seconds)
            cells = both_ways("masks, measures and report", inputs[one] | {"photos": str(video)})
            print(f"| video, a frame a second | {seconds} s of 1920 x 1080 | {cells} |", flush=True)
        for network in given.networks:
            model = untrained_bundle(network, Path(scratch, network))
            for title in (one, hundred, large):
                cells = both_ways("masks", inputs[title] | {"model": model})
                print(f"| masks by {network} | {title} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
