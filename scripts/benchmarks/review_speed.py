"""The time from a key to the next crack on screen with 24 MP photos, and to open a review of 5,000 photos."""

import json
import shutil
import statistics
import tempfile
from itertools import cycle
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright
from runs import mosaics, parser, write_jpegs

import crackkeras
from crackkeras.media.outputs import RESULTS
from crackkeras.review.server import serving
from crackkeras.survey.predict import predict

COUNT = 5000
CRACKS_A_PHOTO = 22
# Resolves, a frame after both canvases have all their tiles, to the milliseconds since `start`.
SHOWN = """start => new Promise(done => (function look() {
  const canvases = [...document.querySelectorAll("canvas")];
  const isBusy = canvases.some(one => one.clientWidth && one.ariaBusy !== "false");
  requestAnimationFrame(isBusy ? look : () => done(performance.now() - start));
})())"""
ACCEPT = f"""() => {{
  const start = performance.now();
  dispatchEvent(new KeyboardEvent("keydown", {{ key: "a" }}));
  return ({SHOWN})(start);
}}"""


def opened(page: Page, address: str) -> float:
    page.goto(address)
    return page.evaluate(SHOWN, 0)


def main() -> None:
    options = parser(__doc__)
    options.add_argument(
        "--run", type=Path, help="Copy this run, whose photos must not move, and predict none."
    )
    options.add_argument("--look", type=float, default=0.7, help="The seconds spent on each crack.")
    given = options.parse_args()
    with (
        tempfile.TemporaryDirectory(dir=given.run and given.run.parent) as scratch,
        sync_playwright() as driver,
    ):
        out = Path(scratch)
        if given.run:
            shutil.copytree(given.run, out, dirs_exist_ok=True)
        else:
            # Shifted, or they might be copies, of which the queue has only the first.
            pictures = (np.roll(one, 64 * at, 1) for at, one in enumerate(mosaics(given.photos, 4000, 6000)))
            photos = write_jpegs(out / "photos", pictures, 8)
            predict([photos], out := out / "run", model=given.model)
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1920, "height": 1080})
        with serving(crackkeras.open_survey(out)) as address:
            opened(page, address)
            times = []
            for _ in range(40):
                page.wait_for_timeout(1000 * given.look)
                times.append(page.evaluate(ACCEPT))
            page.goto("about:blank")
        print(f"the next crack: median {statistics.median(times):.0f} ms, at most {max(times):.0f} ms")

        (out / "decisions.jsonl").unlink()
        records = [json.loads(line) for line in (out / RESULTS).read_bytes().splitlines()]
        records = [
            one | {"cracks": one["cracks"][:CRACKS_A_PHOTO], "doubtful": []}
            for one in records
            if one["cracks"]
        ]
        copies = (
            one | {"image": f"{at}.jpg", "copy_of": None} for at, one in zip(range(COUNT), cycle(records))
        )
        (out / RESULTS).write_text("".join(json.dumps(record) + "\n" for record in copies))
        with serving(crackkeras.open_survey(out)) as address:
            print(f"opening {COUNT} photos: {opened(page, address) / 1000:.2f} s")


if __name__ == "__main__":
    main()
