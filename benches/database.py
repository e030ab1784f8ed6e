"""A private Redis, read as an outside program would."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast
from urllib.parse import unquote

import redis

from benches.logs import scratch
from benches.process import BenchError, Process, free_port, running, wait_for_port, wait_until

KEYS_AT_ONCE = 5000


class Database:
    def __init__(self, process: Process, port: int) -> None:
        self.process = process
        self.port = port
        self.client = redis.Redis("127.0.0.1", port, decode_responses=True, socket_timeout=60)
        self._empty_bytes = self._data_bytes()

    @property
    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}"

    def get(self, keys: list[str]) -> list[str | None]:
        return cast(list[str | None], self.client.mget(keys))

    def settle(self) -> None:
        """Waits for a rewrite of the append-only file, which would take a core from the next measurement."""
        wait_until(lambda: not self._info()["aof_rewrite_in_progress"], "Redis to rewrite its file")

    def used_bytes(self) -> int:
        self.settle()
        return self._data_bytes() - self._empty_bytes

    def check(self, expected: list[str]) -> None:
        """Fails unless `ip:` and `hip:` hold exactly these rows of the SQL table."""
        found = [*self._rows("ip:"), *self._rows("hip:")]
        if len(found) != len(expected) or set(found) != set(expected):
            missing, extra = sorted(set(expected) - set(found)), sorted(set(found) - set(expected))
            raise BenchError(
                f"Redis has {len(found)} leases for the log's {len(expected)}; "
                f"{len(missing)} are missing {missing[:2]} and {len(extra)} extra {extra[:2]}"
            )

    def _rows(self, kind: str) -> Iterator[str]:
        keys = cast(list[str], self.client.keys(f"{kind}*"))
        for first in range(0, len(keys), KEYS_AT_ONCE):
            some = keys[first : first + KEYS_AT_ONCE]
            for key, value in zip(some, self.get(some), strict=True):
                records = unquote((value or "").replace(" ", ",")).splitlines()
                yield from (f"{key.removeprefix(kind)},{record}" for record in records)

    def _info(self) -> dict[str, Any]:
        return dict(self.client.info())

    def _data_bytes(self) -> int:
        info = self._info()
        return int(info["used_memory"] - info["mem_aof_buffer"] - info["mem_clients_normal"])


@contextmanager
def private_redis() -> Iterator[Database]:
    port = free_port()
    with scratch() as folder:
        settings = ["--bind", "127.0.0.1", "--appendonly", "yes", "--save", ""]
        with running(["redis-server", "--port", port, "--dir", folder, *settings]) as process:
            wait_for_port(process, port)
            database = Database(process, port)
            try:
                yield database
            finally:
                # Unlike a kill, this also ends a child that is rewriting the file.
                database.client.config_set("appendonly", "no")
                database.client.close()
