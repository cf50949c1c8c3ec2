import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real labelled photos: deepcrack/, cfd/, crack500-sample/ and so on."""
    folder = os.environ.get("CRACKKERAS_TEST_DATA")
    if not folder:
        pytest.skip("needs real photos: set CRACKKERAS_TEST_DATA to a folder that holds them")
    return Path(folder)


@pytest.fixture(scope="session")
def make_bundle():
    """Writes a bundle whose tiny network calls a pixel crack where its 3x3 mean is darker than `level`."""
    import numpy as np
    from onnx import TensorProto, helper, numpy_helper

    from crackkeras.inference.card import Card, Feeding, write_card

    def make(folder, *, level=100, sorts_marks=False, **feeding):
        nodes = [
            helper.make_node("Cast", ["photo"], ["levels"], to=TensorProto.FLOAT),
            helper.make_node("ReduceMean", ["levels"], ["grey"], axes=[3]),
            helper.make_node("Transpose", ["grey"], ["plane"], perm=[0, 3, 1, 2]),
            helper.make_node("AveragePool", ["plane"], ["mean"], kernel_shape=[3, 3], pads=[1] * 4),
            helper.make_node("Sub", ["level", "mean"], ["darkness"]),
            helper.make_node("Sigmoid", ["darkness"], ["found"]),
            helper.make_node("Transpose", ["found"], ["crack"], perm=[0, 2, 3, 1]),
        ]
        photo = helper.make_tensor_value_info("photo", TensorProto.UINT8, ["n", "h", "w", "c"])
        crack = helper.make_tensor_value_info("crack", TensorProto.FLOAT, ["n", "h", "w", 1])
        weights = [numpy_helper.from_array(np.array(level, np.float32), "level")]
        graph = helper.make_graph(nodes, "darkness", [photo], [crack], weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "model.onnx").write_bytes(model.SerializeToString())
        write_card(
            folder,
            Card("darkness", Feeding(**{"size": 256, "margin": 16} | feeding), sorts_marks=sorts_marks),
        )
        return folder

    return make


@pytest.fixture(scope="session")
def dark_bundle(make_bundle, tmp_path_factory):
    return make_bundle(tmp_path_factory.mktemp("bundles") / "darkness")


@pytest.fixture(scope="session")
def draw_wall():
    """Draws a pale RGB wall with a dark band 7 px wide from left to right, which starts at row `top`."""
    import numpy as np

    def draw(height=96, width=128, top=40):
        wall = np.full((height, width, 3), 180, np.uint8)
        wall[top : top + 7, 10 : width - 10] = 30
        return wall

    return draw


@pytest.fixture(scope="session")
def write_video():
    """Writes RGB frames as H.264, ten a second unless `times` are given. `adjust` may change the stream."""

    def write(path, frames, *, times=None, adjust=lambda stream: None):
        import av

        options = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
        with av.open(str(path), "w", container_options=options) as container:
            stream = container.add_stream("libx264", rate=10, options={"crf": "10", "preset": "veryfast"})
            stream.cctx.height, stream.cctx.width = frames[0].shape[:2]
            adjust(stream)
            for number, pixels in enumerate(frames):
                frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
                frame.pts = number if times is None else round(times[number] * 10)
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return path

    return write


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def write_files(tmp_path):
    """Writes `{path: content}` under one folder. Arrays become pictures, and dicts JSON."""
    import json

    import numpy as np
    from PIL import Image

    def write(files, folder="set"):
        for name, content in files.items():
            path = tmp_path / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, np.ndarray):
                content = Image.fromarray(content * np.uint8(255) if content.dtype == bool else content)
            if isinstance(content, Image.Image):
                content.save(path, quality=95) if path.suffix.lower() == ".jpg" else content.save(path)
            else:
                text = json.dumps(content) if isinstance(content, dict) else content
                path.write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / folder

    return write


@pytest.fixture(scope="session")
def textured():
    """Draws an RGB surface whose grain differs with the seed."""
    import cv2
    import numpy as np

    def draw(seed, height=48, width=64):
        rng = np.random.default_rng(seed)
        grains = [rng.normal(0, 18, (height // side + 1, width // side + 1)) for side in (3, 6, 12)]
        grey = sum(cv2.resize(grain, (width, height), interpolation=cv2.INTER_CUBIC) for grain in grains)
        return (grey[..., None] + (140, 135, 130)).clip(0, 255).astype(np.uint8)

    return draw
