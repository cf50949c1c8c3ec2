"""Photograph the review page for the README, on the rendered pictures of examples/. It needs Chromium."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

import crackkeras
from crackkeras.measuring.settings import Measuring
from crackkeras.review.server import serving
from crackkeras.survey.predict import predict

ROOT = Path(__file__).parents[1]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as driver:
        out = Path(scratch, "bridge-12")
        predict([ROOT / "examples"], out, measuring=Measuring(mm_per_px=0.1, severity="aashto-reinforced"))
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 640})
        with serving(crackkeras.open_survey(out)) as address:
            page.goto(address)
            expect(page.locator("canvas[aria-busy=false]")).to_have_count(2)
            page.screenshot(path=ROOT / "docs" / "review.jpg", quality=85)
