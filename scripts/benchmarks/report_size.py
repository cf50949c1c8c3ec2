"""The time to write a report of 5,000 photos, and for Chromium to open and sort it."""

import json
import shutil
import tempfile
import time
from itertools import cycle
from pathlib import Path

from playwright.sync_api import sync_playwright
from runs import mosaics, parser, write_jpegs

from crackkeras.measuring.settings import Measuring
from crackkeras.media.outputs import RESULTS
from crackkeras.reporting.report import write_report
from crackkeras.reporting.tables import write_tables
from crackkeras.results.contents import Contents
from crackkeras.survey.predict import predict

COUNT = 5000


def main() -> None:
    given = parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        photos, out = (
            write_jpegs(Path(scratch, "in"), mosaics(given.photos, 1000, 1500), 8),
            Path(scratch, "out"),
        )
        predict([photos], out, model=given.model, measuring=Measuring(mm_per_px=0.1, severity="0.3,1"))
        copies = zip(range(COUNT), cycle(list(map(json.loads, (out / RESULTS).read_bytes().splitlines()))))
        records = [record | {"image": f"{number:05}.jpg"} for number, record in copies]
        (out / RESULTS).write_text("".join(json.dumps(record) + "\n" for record in records))
        print(f"{COUNT} photos with {sum(len(record['cracks']) for record in records)} cracks")

        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        drawn = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
        steps = {
            "writing the tables": lambda: write_tables(Contents(out)),
            "writing the report": lambda: write_report(Contents(out)),
            "opening it": lambda: page.goto((out / "report.html").as_uri()),
            "sorting its table": lambda: page.evaluate(
                "document.querySelectorAll('.sortable th')[2].click()"
            ),
            "hiding its overlays": lambda: page.evaluate("document.getElementById('overlays').click()"),
        }
        for name, step in steps.items():
            start = time.perf_counter()
            step()
            page.evaluate(drawn)
            print(f"{name}: {time.perf_counter() - start:.2f} s")
        print(f"report.html: {(out / 'report.html').stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
