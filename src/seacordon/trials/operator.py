"""The operator's page. It is served on loopback alone, and only to whoever has its token."""

from __future__ import annotations

import contextlib
import json
import secrets
import threading
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import unquote

from seacordon.errors import InputError
from seacordon.report.pages import render
from seacordon.trials.conduct import Conduct

ACTIONS = ("start", "stop", "choose", "release")
HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Frame-Options": "DENY"}


class OperatorPage(ThreadingTCPServer):
    """It takes its port at once, so that one which is in use is refused before the long wait."""

    allow_reuse_address = daemon_threads = True

    def __init__(self, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Request)
        except (OSError, OverflowError) as error:
            raise InputError(f"cannot serve the operator's page on port {port}: {error}") from None
        self.token = secrets.token_urlsafe(24)

    @contextlib.contextmanager
    def serving(self, conduct: Conduct, **scene: Any) -> Iterator[str]:
        """Yields the page's address."""
        self.conduct, self.html = conduct, render("operator.html", **scene)
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{self.server_address[1]}/{self.token}/"
        finally:
            self.shutdown()


class _Request(BaseHTTPRequestHandler):
    server: OperatorPage
    timeout = 5

    def do_GET(self) -> None:
        match self._path():
            case [""]:
                self._reply(HTTPStatus.OK, self.server.html, "text/html")
            case ["state"]:
                self._reply(HTTPStatus.OK, json.dumps(self.server.conduct.shown), "application/json")
            case _:
                self._reply(HTTPStatus.FORBIDDEN, "Open the whole address that seacordon printed.")

    def do_POST(self) -> None:
        match self._path():
            case [action, *target] if action in ACTIONS:
                self.server.conduct.ask(action, unquote("/".join(target)))
                self._reply(HTTPStatus.ACCEPTED)
            case _:
                self._reply(HTTPStatus.FORBIDDEN)

    def _path(self) -> list[str] | None:
        """What follows the token, if that is right."""
        token, *rest = self.path.removeprefix("/").split("/")
        return rest if secrets.compare_digest(token.encode(), self.server.token.encode()) else None

    def _reply(self, status: HTTPStatus, text: str = "", kind: str = "text/plain") -> None:
        self.send_response(status)
        for name, value in (HEADERS | {"Content-Type": f"{kind}; charset=utf-8"}).items():
            self.send_header(name, value)
        with contextlib.suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, format: str, *args: Any) -> None:
        """Nothing, since each line would show the token."""
