"""The dashboard's server: fixed files, one JSON document and the reports, on loopback only."""

import json
import logging
import mimetypes
import re
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from rlrepro.tracking.overview import Overview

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
_REPORT_POLICY = "default-src 'self' 'unsafe-inline' data: blob:"
_OWN_NAMES = ("127.0.0.1", "localhost")


class Dashboard(ThreadingHTTPServer):
    def __init__(self, port: int, overview: Overview) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.snapshot, self.report_folder = overview.snapshot, overview.report_folder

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
        elif shown := self._in_a_report(path):
            self._pass_on(shown)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _in_a_report(self, path: str) -> Path | None:
        """A browser does not follow a link from this page to a file, so the server passes it on."""
        asked = re.fullmatch(r"/reports/(\w+)/([^\0]+)", unquote(path))
        if asked and (folder := self.server.report_folder(asked[1])):
            file = (folder / asked[2]).resolve()
            return file if file.is_relative_to(folder.resolve()) and file.is_file() else None
        return None

    def _pass_on(self, file: Path) -> None:
        """A browser seeks in a video only if it can ask for the bytes from some place on."""
        content, kind = file.read_bytes(), mimetypes.guess_type(file)[0] or "text/plain"
        status, headers = HTTPStatus.OK, {"Accept-Ranges": "bytes"}
        if asked := re.fullmatch(r"bytes=(\d{1,15})-(\d{0,15})", self.headers.get("Range", "")):
            first, last = int(asked[1]), min(int(asked[2] or len(content)), len(content) - 1)
            if first <= last:  # any other range may be ignored
                headers["Content-Range"] = f"bytes {first}-{last}/{len(content)}"
                status, content = HTTPStatus.PARTIAL_CONTENT, content[first : last + 1]
        self._answer(status, content, kind, headers | {"Content-Security-Policy": _REPORT_POLICY})

    def _state(self) -> None:
        try:
            status, content = HTTPStatus.OK, json.dumps(self.server.snapshot(), allow_nan=False)
        except (OSError, ValueError) as error:
            status, content = HTTPStatus.INTERNAL_SERVER_ERROR, json.dumps({"error": str(error)})
        self._answer(status, content.encode(), "application/json")

    def _answer(
        self, status: HTTPStatus, content: bytes, kind: str, headers: dict[str, str] | None = None
    ) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        for name, value in ({"Content-Security-Policy": _POLICY} | (headers or {})).items():
            self.send_header(name, value)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        log.debug(format, *args)
