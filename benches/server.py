"""`leasedex serve` with its audit log on, and a client for it."""

import json
import secrets
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path

from benches.bench import Bench
from benches.logs import Lease, scratch
from benches.process import PATIENCE_SECONDS, BenchError, free_port, running, wait_for_port


class Server:
    def __init__(self, port: int, audit_log: Path) -> None:
        self.port = port
        self.audit_log = audit_log
        self.token = secrets.token_hex(16)
        self.connection = HTTPConnection("127.0.0.1", port, timeout=2 * PATIENCE_SECONDS)

    def request(self, path: str, upload: bytes | None = None) -> bytes:
        headers = {"Authorization": f"Bearer {self.token}"}
        self.connection.request("POST" if upload else "GET", path, upload, headers)
        response = self.connection.getresponse()
        body = response.read()
        if response.status != HTTPStatus.OK:
            raise BenchError(f"{path} gave {response.status}: {body[:300]!r}")
        return body

    def time_question(self, kind: str, value: str, lease: Lease) -> float:
        """Asks at a time of `lease`, which must be in the answer."""
        path = question_path(kind, value, lease)
        began = time.perf_counter()
        body = self.request(path)
        took = time.perf_counter() - began
        holdings = [(found["ip"], found["circuit"], found["mac"]) for found in json.loads(body)["leases"]]
        if (lease.ip, lease.circuit, lease.mac) not in holdings or (value == lease.ip and len(holdings) > 1):
            raise BenchError(f"{path} should give {lease}, and gave {body[:300]!r}")
        return took


def question_path(kind: str, value: str, lease: Lease) -> str:
    return f"/api/v1/{kind}/{value}?at={lease.moment}"


@contextmanager
def serving(bench: Bench, url: str) -> Iterator[Server]:
    with scratch() as folder, (folder / "messages").open("wb") as messages:
        server, tokens = Server(free_port(), folder / "audit.log"), folder / "tokens"
        tokens.touch(mode=0o600)
        tokens.write_text(f"bench:{server.token}\n")
        options = ("--listen", f"127.0.0.1:{server.port}", "--token-file", tokens, "--audit-log", server.audit_log)
        with running(bench.leasedex(url, "serve", *options), stderr=messages) as process, closing(server.connection):
            wait_for_port(process, server.port)
            yield server
