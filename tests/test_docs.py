"""The README, the manual and the notebooks are run as a reader would run them."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import nbformat
import numpy as np
import pytest
import rasterio
import typer
from nbclient import NotebookClient

from crackkeras.cli import app, main
from crackkeras.data.rendering.scenes import render_scene, render_set

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# A command that downloads a public set, needs a cluster or waits for a person is only parsed.
NEEDS_MORE = {"crack500", "deepcrack", "cfd", "yardstick", "review", "--recipe", "--cluster"}


@pytest.fixture(scope="module")
def files(tmp_path_factory, write_video):
    """All that the examples take a reader to have."""
    folder = tmp_path_factory.mktemp("reader")
    shutil.copytree(ROOT / "examples", folder / "examples")
    labelled = render_set(folder / "labelled", 8, shape=(128, 160))
    shutil.copytree(labelled, folder / "my_folder")
    for name in ("labels", "predictions", "others"):
        shutil.copytree(labelled / "masks", folder / name)
    photo = render_scene(1, (128, 160))[0]
    write_video(folder / "drive.mp4", [photo] * 8)
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(0.001, 0, 5e5, 0, -0.001, 5e6)}
    with rasterio.open(folder / "deck.tif", "w", "GTiff", 160, 128, 3, dtype="uint8", **place) as raster:
        raster.write(np.moveaxis(photo, 2, 0))
    return folder


@pytest.fixture
def home(files, tmp_path, monkeypatch):
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CRACKKERAS_DATA", str(files.with_name("sets")))
    monkeypatch.setenv("MPLBACKEND", "agg")
    return tmp_path


def run_command(words):
    if NEEDS_MORE.intersection(words):
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command, *words = command.commands[words[0]], *words[1:]
        command.make_context("crackkeras", words)
        return
    with pytest.raises(SystemExit) as stop:
        main([*words, *(["--minutes", "0.02"] if words[0] == "train" else [])])
    assert not stop.value.code, words


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_a_pages_examples_run(page, home):
    for language, text in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(text, {})
            continue
        for line in re.findall(r"^(?:uv run )?crackkeras (.*)", text, re.MULTILINE):
            run_command(shlex.split(line, comments=True))


@pytest.mark.slow
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_draws(path, home, monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    (home / "notebooks").mkdir()
    notebook = nbformat.read(path, 4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "store notebooks without outputs"
    NotebookClient(notebook, timeout=600).execute(cwd=home / "notebooks")
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", ()) for output in outputs)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text("utf-8"))
    ):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", text.lower().replace(" ", "-")) for text in headings]


def test_the_api_reference_is_made_from_todays_docstrings():
    reference = runpy.run_path(str(ROOT / "scripts" / "api_reference.py"))["reference"]
    assert (ROOT / "docs" / "api.md").read_text("utf-8") == reference(), "run scripts/api_reference.py"
