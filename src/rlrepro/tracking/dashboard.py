"""The dashboard's server: fixed files and one JSON document, on loopback only."""

import json
import logging
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

log = logging.getLogger(__name__)
_PAGE = files("rlrepro.tracking") / "page"
_FILES = {
    "/": (_PAGE / "index.html", "text/html"),
    "/page.css": (_PAGE / "page.css", "text/css"),
    "/page.js": (_PAGE / "page.js", "text/javascript"),
    "/plotly.js": (files("plotly") / "package_data" / "plotly.min.js", "text/javascript"),
}
# Plotly styles its charts inline.
_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:"
_OWN_NAMES = ("127.0.0.1", "localhost")


class Dashboard(ThreadingHTTPServer):
    def __init__(self, port: int, snapshot: Callable[[], Any]) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.snapshot = snapshot

    @property
    def address(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/"

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.debug("A request failed:", exc_info=True)  # most often a tab that was closed


class _Handler(BaseHTTPRequestHandler):
    server: Dashboard

    def do_GET(self) -> None:
        path = urlsplit(self.path).path
        # Another site could otherwise read the dashboard by pointing its own name at loopback.
        if self.headers.get("Host", "").partition(":")[0].lower() not in _OWN_NAMES:
            self.send_error(HTTPStatus.FORBIDDEN, "Open the dashboard as localhost")
        elif path == "/state.json":
            self._state()
        elif path in _FILES:
            file, kind = _FILES[path]
            self._answer(HTTPStatus.OK, file.read_bytes(), kind)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _state(self) -> None:
        try:
            status, content = HTTPStatus.OK, json.dumps(self.server.snapshot(), allow_nan=False)
        except (OSError, ValueError) as error:
            status, content = HTTPStatus.INTERNAL_SERVER_ERROR, json.dumps({"error": str(error)})
        self._answer(status, content.encode(), "application/json")

    def _answer(self, status: HTTPStatus, content: bytes, kind: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Content-Security-Policy", _POLICY)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        log.debug(format, *args)
