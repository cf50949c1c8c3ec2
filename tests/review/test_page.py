import io
import json
import shutil
import signal
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from crackkeras import InputError, open_survey
from crackkeras.review.server import serving

NAME = "pier/2.png"
SOON = {"timeout": 30_000}


@pytest.fixture
def visit(browser):
    context, errors = browser.new_context(viewport={"width": 1280, "height": 800}), []

    def open_tab(address):
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.on(
            "request", lambda sent: sent.url.startswith(address.partition("?")[0]) or errors.append(sent.url)
        )
        page.goto(address)
        settle(page)
        return page

    yield open_tab
    context.close()
    assert not errors


def settle(page):
    expect(page.locator("#saved")).not_to_have_text("Saving…", **SOON)
    expect(page.locator("#photo")).to_have_attribute("aria-busy", "false", **SOON)


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)
    settle(page)


def answer(page, key, text):
    page.keyboard.press(key)
    page.keyboard.type(text)
    press(page, "Enter")


def ask(address, path, method="GET", body=None, **headers):
    connection = HTTPConnection(urlsplit(address).netloc)
    connection.request(method, path, body and json.dumps(body), headers)
    response = connection.getresponse()
    return response.status, response.read()


def query_of(address):
    query = urlsplit(address).query
    return f"?{query}&version={json.loads(ask(address, f'/api/survey?{query}')[1])['version']}"


@pytest.mark.slow
def test_twenty_photos_are_reviewed_by_keyboard_alone(tmp_path, run_on, wall, visit, rows):
    (photos := tmp_path / "photos").mkdir()
    for seed in range(20):
        Image.fromarray(wall.draw(seed)[:, 130:330]).save(photos / f"{seed}.png")
    with serving(open_survey(out := run_on(photos, tmp_path / "run"))) as address:
        page = visit(address)
        press(page, "r u")
        for heading, key in (("Crack 1", "a"), ("Crack 2", "r"), ("Mark in doubt 3", "r")):
            expect(page.locator("#what")).to_have_text(heading)
            press(page, f"{key} " * 20)
        expect(page.locator("#where")).to_have_text("0.png")
        press(page, "a " * 20)
        expect(page.locator("#message")).to_contain_text("Everything is reviewed")
        press(page, "w")
        expect(page.locator("#message")).to_contain_text("The report is written", **SOON)
    assert [(row["number"], row["review"]) for row in rows(out / "cracks.csv")] == [("1", "accepted")] * 20
    assert "confirmed 20 of the 20 cracks, and looked over 20 of" in (out / "report.html").read_text("utf-8")


def test_every_tool(out, visit, wall):
    def click(*points):
        box = page.locator("#photo").bounding_box()
        for x, y in points:  # At 100%, with the whole photo in view.
            page.mouse.click(
                box["x"] + box["width"] / 2 + x - 299.5, box["y"] + box["height"] / 2 + y - 179.5
            )
        settle(page)

    with serving(open_survey(out)) as address:
        page = visit(address)
        answer(page, "/", "2.p")
        press(page, "r")
        expect(page.locator("#facts")).to_contain_text("Cracks0Not judged0")
        press(page, "u 0 1")
        shown = page.locator("#photo").screenshot()
        press(page, "o")
        assert page.locator("#photo").screenshot() != shown
        press(page, "o c")
        click(*wall.on("long", 400, 580))
        press(page, "d")
        click(*wall.on("pale", 200, 350, 500))
        press(
            page, "Enter x Space ArrowDown ArrowDown ArrowDown ArrowDown " + "ArrowRight " * 8 + "Space Enter"
        )
        press(page, "0 1 s Space ArrowLeft ArrowLeft")
        answer(page, "Space", "16,0")
        press(page, "0 1")
        click(*wall.on("short", 200))
        expect(page.locator("#what")).to_have_text("Crack 2")
        answer(page, "g", "0.25")
        answer(page, "t", "a <b>rusty</b> drip")
        expect(page.locator("#facts")).to_contain_text("Notea <b>rusty</b> drip")
        assert page.locator("#error").is_hidden()
    record = next(record for record in open_survey(out).records() if record.image == NAME)
    long, short, pale = record.cracks
    assert record.scale["mm_per_px"] == 0.2
    expected = [wall.length("long", 16, 400), wall.length("pale", 200, 300)]
    assert [long["length_px"], pale["length_px"]] == pytest.approx(expected, abs=10)
    assert (short["gauge_width_mm"], short["note"]) == (0.25, "a <b>rusty</b> drip")


def test_two_tabs_and_a_kill_lose_no_decision(out, visit):
    command = [sys.executable, "-c", "from crackkeras.cli import main; main()", "review", out, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            first = visit(address := process.stdout.readline().strip())
            second = visit(address)
            press(second, "q r")
            press(first, "r r u")
            expect(second.locator("#sections")).to_contain_text("Cracks 1 / 6In doubt 1 / 3", **SOON)
        finally:
            process.kill()
    press(first, "a")
    expect(first.locator("#saved")).to_have_text("Not saved")
    expect(first.locator("#sections")).to_contain_text("Cracks 1 / 6")
    records = [record for record in open_survey(out).records() if record.cracks]
    assert [sum(len(getattr(one, name)) for one in records) for name in ("cracks", "doubtful")] == [5, 2]


@pytest.mark.skipif(sys.platform == "win32", reason="sends Ctrl-C as a signal")
def test_stopping_brings_the_report_up_to_date(out, rows):
    start = (
        "import signal; signal.signal(2, signal.default_int_handler); from crackkeras.cli import main; main()"
    )
    command = [sys.executable, "-c", start, "review", out, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        open_survey(out).reject(NAME, 1)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 0 and len(rows(out / "cracks.csv", NAME)) == 1


def test_only_its_own_page_is_answered_and_only_about_its_run(out, run_on, wall):
    with serving(open_survey(out)) as address:
        assert urlsplit(address).hostname == "127.0.0.1"
        query, wish = query_of(address), {"kind": "check"}
        assert ask(address, "/api/survey")[0] == ask(address, "/api/preview/0?key=wrong")[0] == 403
        assert ask(address, f"/api/survey{query}", Host="elsewhere.invalid")[0] == 400
        assert (
            ask(address, f"/api/decide/0{query}", "POST", wish, Origin="http://elsewhere.invalid")[0] == 403
        )
        for path in ("/page/../server.py", "/results.jsonl", "/api/photo/99", "/api/preview/1"):
            assert ask(address, path + query)[0] == 404
        assert ask(address, f"/api/tile/0/0/9/0{query}")[0] == 400
        stale = {"kind": "reject", "number": 1, "length_px": 5}
        assert b"changed elsewhere" in ask(address, f"/api/decide/0{query}", "POST", stale)[1]
        with pytest.raises(InputError, match="is taken"), serving(open_survey(out), urlsplit(address).port):
            pass
        Image.fromarray(wall.draw(5)).save(out.parent / "photos" / "a new first.png")
        run_on(out.parent / "photos", out)
        assert ask(address, f"/api/decide/0{query}", "POST", wish)[0] == 409
    assert not open_survey(out).decisions()


def test_tiles_of_a_mosaic_are_its_own_pixels(mosaic, wall):
    with serving(open_survey(mosaic)) as address:
        query = query_of(address)
        edge, half = (ask(address, f"/api/tile/0/{place}{query}")[1] for place in ("0/1/0", "1/0/0"))
    assert np.abs(np.array(Image.open(io.BytesIO(edge)), float) - wall.draw()[:, 512:]).mean() < 1.5
    assert Image.open(io.BytesIO(half)).size == (300, 180)


def test_without_the_photos_the_page_says_so_and_still_takes_verdicts(out, visit):
    shutil.rmtree(out.parent / "photos")
    with serving(open_survey(out)) as address:
        press(page := visit(address), "r")
        expect(page.locator("#warning")).to_contain_text("no longer where it was")
    assert len(open_survey(out).decisions()) == 1
