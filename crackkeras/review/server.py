"""The review page's server. It listens on loopback, and answers only requests that carry its key."""

import logging
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, Literal

import msgspec
from flask import Flask, Response, abort, request, send_file
from werkzeug.exceptions import HTTPException
from werkzeug.serving import make_server

from crackkeras.errors import InputError
from crackkeras.reporting.survey import Survey
from crackkeras.reporting.tables import in_natural_order
from crackkeras.results.contents import version_of
from crackkeras.results.decisions import Decision, Point
from crackkeras.results.records import Record
from crackkeras.results.tracing import checked_points, dark_path
from crackkeras.review.tiles import Pictures
from crackkeras.review.views import photo_view, survey_view

_HOST = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class _Wish(msgspec.Struct):
    """What the page asks for. `length_px` is the numbered crack's, as the page knows it."""

    kind: Literal["accept", "reject", "cut", "exclude", "add", "scale", "gauge", "note", "check"]
    number: int | None = None
    length_px: float | None = None
    points: list[Point] = []
    mm: float = 0
    text: str = ""


@contextmanager
def serving(survey: Survey, port: int = 0) -> Iterator[str]:
    """Serve a run's page while the block runs, and give its address. Port 0 is any that is free."""
    survey.check_measured()
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        raise InputError(f"port {port} is taken or not allowed; give another --port, or none") from error
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    key = secrets.token_urlsafe(16)
    with listener, closing(Pictures(survey.folder)) as pictures:
        app = _app(survey, pictures, key)
        app.logger.disabled = False
        server = make_server(_HOST, port, app, threaded=True, fd=listener.fileno())
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield f"http://{_HOST}:{listener.getsockname()[1]}/?key={key}"
        finally:
            server.shutdown()
            app.logger.disabled = True  # Tiles still asked for will fail, and nobody waits for them.


def _app(survey: Survey, pictures: Pictures, key: str) -> Flask:
    app, contents, lock = Flask(__name__, static_folder="page"), survey.contents, threading.Lock()
    app.config |= {"TRUSTED_HOSTS": [_HOST, "localhost"], "MAX_CONTENT_LENGTH": 2**20}
    keys = in_natural_order(contents.places)

    def record(at: int) -> Record:
        return contents.found(keys[at]) if at < len(keys) else abort(404)

    @app.before_request
    def guard() -> None:
        if request.routing_exception or request.endpoint in ("page", "static"):
            return  # These are the same for every run.
        if not secrets.compare_digest(request.args.get("key", "").encode(), key.encode()):
            abort(403, "Open the whole address that `crackkeras review` printed.")
        if request.origin not in (None, request.host_url.rstrip("/")):
            abort(403, "Only the review page is answered.")
        if request.endpoint != "whole" and request.args.get("version") != version_of(survey.folder):
            abort(409, "The folder has been written again since this page was opened. Reload it.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(HTTPException)
    @app.errorhandler(InputError)
    @app.errorhandler(msgspec.DecodeError)
    def refuse(error: Exception) -> tuple[dict[str, Any], int]:
        return {"error": getattr(error, "description", str(error))}, getattr(error, "code", 400)

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/api/survey")
    def whole() -> dict[str, Any]:
        with lock:
            contents.refresh()
            keys[:] = in_natural_order(contents.places)
            return survey_view(contents)

    @app.get("/api/changes/<int:since>")
    def changes(since: int) -> dict[str, Any]:
        with lock:
            contents.refresh()
            new = contents.log.entries[since:]
            places = {name: at for at, name in enumerate(keys)} if new else {}
            return {"seen": since + len(new), "made": [[one.id, places.get(one.key)] for one in new]}

    @app.get("/api/photo/<int:at>")
    def photo(at: int) -> dict[str, Any]:
        with lock:
            contents.refresh()
            reviewed = contents.reviewed(record(at).key)
        return photo_view(reviewed)

    @app.get("/api/preview/<int:at>")
    def preview(at: int) -> Response:
        path = (survey.folder / (record(at).preview or abort(404))).resolve()
        # A folder from someone else may hold links to other files.
        return (
            send_file(path) if path.is_file() and path.is_relative_to(survey.folder.resolve()) else abort(404)
        )

    @app.get("/api/tile/<int:at>/<int:level>/<int:column>/<int:row>")
    def tile(at: int, level: int, column: int, row: int) -> Response:
        return Response(pictures.tile(record(at), level, column, row), mimetype="image/jpeg")

    @app.post("/api/trace/<int:at>")
    def trace(at: int) -> dict[str, Any]:
        found = record(at)
        clicks = checked_points(found, msgspec.json.decode(request.data, type=_Wish).points, 2)
        line, _ = pictures.use(found, lambda pixels: dark_path(pixels if found.photo_file else None, clicks))
        return {"line": line.round(1).tolist()}

    @app.post("/api/decide/<int:at>")
    def decide(at: int) -> dict[str, Any]:
        with lock:
            return {"id": _carry_out(survey, record(at), msgspec.json.decode(request.data, type=_Wish)).id}

    @app.post("/api/undo/<name>")
    def undo(name: str) -> dict[str, Any]:
        with lock:
            for decision in [one for one in survey.decisions() if one.id == name]:
                survey.undo(decision)
        return {}

    @app.post("/api/report")
    def report() -> dict[str, Any]:
        return {"path": str(survey.write_report().resolve())}

    return app


def _carry_out(survey: Survey, record: Record, wish: _Wish) -> Decision:
    image, frame = record.key
    if wish.number is not None:
        survey.contents.refresh()
        now = {
            (mark.number, mark.measures["length_px"]) for mark in survey.contents.reviewed(record.key).marks
        }
        if (wish.number, wish.length_px) not in now:
            raise InputError(f"crack {wish.number} has been changed elsewhere; look at it again")
    match wish.kind:
        case "accept" | "reject":
            return {"accept": survey.accept, "reject": survey.reject}[wish.kind](
                image, wish.number or 0, frame=frame
            )
        case "cut" | "exclude" | "add":
            edit = {"cut": survey.cut, "exclude": survey.exclude, "add": survey.add}[wish.kind]
            return edit(image, wish.points, frame=frame)
        case "scale":
            return survey.set_scale(image, wish.points, wish.mm, frame=frame)
        case "gauge":
            return survey.gauge(image, wish.number or 0, wish.mm, frame=frame)
        case "note":
            return survey.note(image, wish.number, wish.text, frame=frame)
        case "check":
            return survey.check(image, frame=frame)
