"""An HTTP server on loopback that answers with whatever a test's function returns."""

import contextlib
import json
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Asked:
    method: str
    target: str
    headers: Message
    body: bytes
    port: int
    """The client's, which tells one connection from another."""

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    body: object = b""
    """Bytes, HTML as text, an iterator of bytes that is sent until it ends, or else JSON."""
    status: int = 200
    headers: dict = field(default_factory=dict)


class Stub:
    """Set `answer` to a body, a `Reply`, or a function from `Asked` to either."""

    def __init__(self, answer=None, tls=None):
        self.answer = answer
        self.asked = []
        self.closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.stub = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class _Server(ThreadingHTTPServer):
    def handle_error(self, request, client_address):
        if not self.stub.closing.is_set():
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def do_GET(self):
        stub = self.server.stub
        if stub.closing.is_set():
            raise ConnectionAbortedError
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        asked = Asked(self.command, self.path, self.headers, body, self.client_address[1])
        stub.asked.append(asked)
        reply = stub.answer(asked) if callable(stub.answer) else stub.answer
        self._send(reply if isinstance(reply, Reply) else Reply(reply))

    do_POST = do_DELETE = do_GET

    def _send(self, reply):
        body, headers = reply.body, {"Content-Type": "application/json"}
        if isinstance(body, str):
            body, headers = body.encode(), {"Content-Type": "text/html; charset=utf-8"}
        elif not isinstance(body, bytes | Iterator):
            body = json.dumps(body).encode()
        if isinstance(body, bytes):
            headers["Content-Length"], body = str(len(body)), [body]
        else:
            headers["Connection"] = "close"
        self.send_response_only(reply.status)
        for name, value in ({"Date": self.date_time_string()} | headers | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in body:
            self.wfile.write(chunk)

    def log_message(self, *_):
        pass
