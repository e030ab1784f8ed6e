"""`run`: how long after a line is written its lease is in Redis, and what that costs."""

import itertools
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from io import FileIO

from benches import logs
from benches.bench import Bench
from benches.database import Database, private_redis
from benches.logs import LEASE_SECONDS
from benches.process import (
    PATIENCE_SECONDS,
    BenchError,
    Process,
    cpu_seconds,
    in_background,
    output,
    peak_mib,
    running,
)
from benches.report import number

WRITES_A_SECOND = 100
POLL_SECONDS = 0.0005
FLOOD_LINES_A_SECOND = 100_000


@dataclass(frozen=True)
class Write:
    """Whole lines with RFC 3339 stamps. They are in Redis once the last one's lease reaches `stop`."""

    text: bytes
    key: str
    stop: int

    @staticmethod
    def of(lines: list[str]) -> "Write":
        stamp, _host, _program, _word, address, _rest = lines[-1].split(" ", 5)
        stop = int(datetime.fromisoformat(stamp).timestamp()) + LEASE_SECONDS
        return Write("".join(lines).encode(), f"ip:{address}", stop)

    def is_in(self, latest: str | None) -> bool:
        return latest is not None and int(latest.split()[2]) >= self.stop


@dataclass(frozen=True)
class Daemon:
    process: Process
    log: FileIO
    database: Database

    def delays(self, writes: Iterable[Write]) -> list[float]:
        """Appends at a fixed pace, whether or not the daemon keeps up, and watches for each write in Redis."""
        coming, delays = iter(writes), list[float]()
        waiting = deque[tuple[float, Write]]()
        due: float | None = time.perf_counter()
        while due is not None or waiting:
            while due is not None and time.perf_counter() >= due:
                write = next(coming, None)
                due = due + 1 / WRITES_A_SECOND if write else None
                if write:
                    waiting.append((time.perf_counter(), write))
                    self.log.write(write.text)
            while waiting and waiting[0][1].is_in(self.database.get([waiting[0][1].key])[0]):
                delays.append(time.perf_counter() - waiting.popleft()[0])
            if waiting and time.perf_counter() - waiting[0][0] > PATIENCE_SECONDS:
                raise BenchError(f"the daemon never wrote {waiting[0][1].key}")
            time.sleep(POLL_SECONDS)
        return delays


def daemon(bench: Bench) -> None:
    report = bench.report
    with _among_subscribers(bench) as (live, renewals):
        cpu_before, began = cpu_seconds(live.process), time.perf_counter()
        delays = live.delays(itertools.islice(renewals, max(bench.scaled(30 * WRITES_A_SECOND), 100)))
        share = (cpu_seconds(live.process) - cpu_before) / (time.perf_counter() - began)
        report.latency("daemon at 100 lines/s: line to Redis", delays, 50)
        report.at_most("daemon at 100 lines/s: CPU", share * 100, 1, "% of a core")
        report.at_most("daemon at 100 lines/s: memory", peak_mib(live.process), 20, "MiB")
    for name, workload in (("steady", bench.steady), ("churn", bench.churn)):
        archive = logs.cached(workload)
        with (
            _among_subscribers(bench) as (live, renewals),
            in_background(bench.replay(live.database.url, *archive.files)) as is_replaying,
        ):
            delays = live.delays(_while(is_replaying, renewals))
        report.latency(f"daemon during a replay of the {name} log: line to Redis", delays, 100)


def flood(bench: Bench) -> None:
    workload = replace(bench.steady, lines=bench.scaled(10 * FLOOD_LINES_A_SECOND), header="rfc3339")
    with logs.temporary(workload) as log, private_redis() as database, _started(bench, database) as live:
        lines, size = log.files[0].read_text().splitlines(keepends=True), FLOOD_LINES_A_SECOND // WRITES_A_SECOND
        live.delays([Write.of(lines[:1])])
        writes = [Write.of(lines[first : first + size]) for first in range(1, len(lines), size)]
        delays = live.delays(writes)
        detail = f"{number(delays[-1])} s for the last of {len(lines):,} lines, {peak_mib(live.process):.0f} MiB"
        _wait_for_leases(database, log.rows())
    bench.report.at_most("daemon at 100,000 lines/s: longest lag", max(delays), 1, "s", detail)


def _wait_for_leases(database: Database, rows: list[str]) -> None:
    """The last line can reach Redis a few commits before the others of its batch."""
    try:
        database.check(rows)
    except BenchError:
        time.sleep(1)
        database.check(rows)


def _while(is_wanted: Callable[[], bool], writes: Iterator[Write]) -> Iterator[Write]:
    yield next(writes)
    yield from itertools.takewhile(lambda _: is_wanted(), writes)


@contextmanager
def _started(bench: Bench, database: Database) -> Iterator[Daemon]:
    with (
        logs.scratch() as folder,
        FileIO(folder / "radius.log", "a") as log,
        (folder / "messages").open("wb") as messages,
        running(bench.leasedex(database.url, "run", folder / "radius.log"), stderr=messages) as process,
    ):
        yield Daemon(process, log, database)


@contextmanager
def _among_subscribers(bench: Bench) -> Iterator[tuple[Daemon, Iterator[Write]]]:
    """A daemon whose subscribers got their leases in the last 15 minutes, and their next lines, stamped when taken."""
    count = max(bench.steady.subscribers, 10_000)
    start = int(time.time()) - LEASE_SECONDS // 2 - 10
    workload = replace(
        bench.steady, lines=2 * count, subscribers=count, start=start, network="100.64.0.0", header="rfc3339"
    )
    lines = output(workload.command()).splitlines(keepends=True)
    with logs.scratch() as folder, private_redis() as database:
        (folder / "earlier.log").write_text("".join(lines[:count]))
        output(bench.replay(database.url, folder / "earlier.log"))
        messages = itertools.cycle(line.partition(" ")[2] for line in lines[count:])
        renewals = (Write.of([f"{datetime.now(UTC).isoformat()} {message}"]) for message in messages)
        with _started(bench, database) as live:
            live.delays([next(renewals)])
            yield live, renewals
