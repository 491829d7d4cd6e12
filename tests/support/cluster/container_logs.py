"""Plays the part of node-1's kubelet that serves logs. The real API server checks the role and passes requests on."""

import ssl
import threading
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class LogRequest:
    pod: str
    query: dict
    time: float = field(default_factory=time.monotonic)


def stamped(lines, moment):
    stamp = datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%S.%f000Z")
    return [f"{stamp} {line}" for line in lines]


class ContainerLogs:
    def __init__(self, plane):
        self.current, self.previous = {}, {}
        """The lines of each Pod, by its name."""
        self.delays = {}
        """The seconds for which each Pod's log is held back."""
        self.requests = []
        self._closed = threading.Event()
        logs = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                status, body = logs._answer(urlsplit(self.path))
                self.send_response(status)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda request, address: None  # a client that has given up on a slow log
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(plane.certificate, plane.folder / "server.key")
        self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        endpoints = {"kubeletEndpoint": {"Port": self._server.server_port}}
        status = {"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}], "daemonEndpoints": endpoints}
        self._plane = plane
        plane.patch("/api/v1/nodes/node-1/status", {"status": status})

    def _answer(self, url):
        pod, query = url.path.split("/")[3], dict(parse_qsl(url.query))
        self.requests.append(LogRequest(pod, query))
        self._closed.wait(self.delays.get(pod, 0))
        lines = (self.previous if query.get("previous") == "true" else self.current).get(pod)
        if lines is None:
            return 400, b"there is no such run"
        body = "".join(f"{line}\n" for line in lines[-int(query["tailLines"]) :]).encode()
        return 200, body[: int(query["limitBytes"])]

    def of(self, pod):
        return [request.query for request in self.requests if request.pod == pod]

    def close(self):
        self._closed.set()
        self._plane.patch("/api/v1/nodes/node-1/status", {"status": {"addresses": None}})
        self._server.shutdown()
        self._server.server_close()
