"""Every other command and endpoint, on a small and a large database, and with Redis 1 ms away.

These have no targets. The table shows where time grows with the database or with the distance.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from statistics import median_high

import redis

from benches import logs
from benches.bench import Bench
from benches.database import Database, private_redis
from benches.groups.tables import notices
from benches.logs import LEASE_SECONDS, Lease, Log, Workload
from benches.process import free_port, output, running, seconds, wait_for_port
from benches.report import number
from benches.server import serving

CROWDED = "192.0.2.99"
CROWDED_LEASES = 50_000
CROWDED_HOLDERS = (("CN-EVEN", "02:00:00:00:00:00"), ("CN-ODD", "02:00:00:00:00:01"))
NOTICES = 10_000


@dataclass
class Timings:
    """One column of the table: seconds by the name of the work."""

    bench: Bench
    url: str
    by_name: dict[str, float] = field(default_factory=dict)

    def time(self, name: str, work: Callable[[], object]) -> None:
        """Quick work is repeated more often, since it is noisier."""
        times = [seconds(work)]
        while len(times) < 5 * self.bench.repeat and sum(times) < 0.2 * self.bench.repeat:
            times.append(seconds(work))
        self.by_name[name] = median_high(times)

    def read(self, name: str, *arguments: str | Path | int, exits: tuple[int, ...] = (0,)) -> None:
        self.time(name, lambda: output(self.bench.leasedex(self.url, *arguments), keep=False, exits=exits))

    def write(self, name: str, *arguments: str | Path | int) -> None:
        self.by_name[name] = seconds(lambda: output(self.bench.leasedex(self.url, *arguments), keep=False))


def commands(bench: Bench) -> None:
    small = replace(bench.churn, lines=100_000, subscribers=900)
    columns = {}
    for workload, is_distant in ((small, False), (bench.churn, False), (bench.churn, True)):
        log = logs.cached(workload)
        with private_redis() as database, _reached(database, is_distant) as url, logs.scratch() as folder:
            timings = Timings(bench, url)
            with redis.Redis.from_url(url) as client:
                timings.time("a round trip to Redis", client.ping)
            timings.write("`replay` of the whole log", "replay", "--year", logs.YEAR, *log.files)
            _time_tables(timings, log, folder)
            crowded = _time_crowding(timings, workload, folder)
            database.settle()
            _time_questions(timings, log.sample(NOTICES, bench.seed), crowded, folder)
            _time_feed(timings, replace(small, network="100.64.0.0"))
            _time_upkeep(timings, workload)
        columns[f"{len(log.rows()):,} leases{', 1 ms away' if is_distant else ''}"] = timings.by_name
    for name in timings.by_name:
        cells = [number(column[name] * 1000) for column in columns.values()]
        bench.report.row(["Milliseconds for", *columns], [name, *cells])


@contextmanager
def _reached(database: Database, is_distant: bool) -> Iterator[str]:
    if not is_distant:
        yield database.url
        return
    port = free_port()
    with running([sys.executable, "-P", "-m", "benches.delay", port, database.port]) as proxy:
        wait_for_port(proxy, port)
        yield f"redis://127.0.0.1:{port}"


def _time_tables(timings: Timings, log: Log, folder: Path) -> None:
    timings.read("`export`", "export")
    timings.read("`verify`", "verify")
    timings.read("`verify FILE`", "verify", log.table)
    timings.write("`verify --repair`", "verify", "--repair")
    timings.write("`import` of known rows", "import", log.table)
    timings.read("`estimate`", "estimate", "--addresses", 90_000, "--churn", "0.005", "--retention", "365d")
    # It finds that the newest line is years old.
    timings.read("`doctor`", "doctor", exits=(0, 1))


def _time_crowding(timings: Timings, workload: Workload, folder: Path) -> Lease:
    """Lets two holders take one address from each other every other second. Gives one of those leases."""

    def replay(name: str, turns: range) -> None:
        with (folder / "crowded.log").open("w") as file:
            for turn in turns:
                stamp = datetime.fromtimestamp(workload.start + 2 * turn, UTC).isoformat()
                circuit, mac = CROWDED_HOLDERS[turn % 2]
                message = f"on {circuit} duration {LEASE_SECONDS} service-type Internet access-type DSL mac {mac}"
                file.write(f"{stamp} 192.0.2.1 radiusd[12345]: DHCPUSER {CROWDED} {message}\n")
        timings.write(name, "replay", folder / "crowded.log")

    replay(f"`replay` of {CROWDED_LEASES:,} leases of one address (crowded)", range(1, CROWDED_LEASES + 1))
    replay("`replay` of a new line, crowded", range(CROWDED_LEASES + 1, CROWDED_LEASES + 2))
    replay("`replay` of a late line, crowded", range(1))
    (circuit, mac), start = CROWDED_HOLDERS[0], workload.start + CROWDED_LEASES
    return Lease(CROWDED, circuit, start, start + 2, "Internet", "DSL", mac)


def _time_questions(timings: Timings, leases: list[Lease], crowded: Lease, folder: Path) -> None:
    with serving(timings.bench, timings.url) as server:

        def get(name: str, path: str, upload: bytes | None = None) -> None:
            timings.time(name, lambda: server.request(path, upload))

        def ask(kind: str, value: str, at: int, note: str) -> None:
            timings.read(f"`{kind} --at`{note}", kind, value, "--at", at)
            timings.read(f"`{kind} --history`{note}", kind, value, "--history")
            get(f"`GET {kind}?at`{note}", f"/api/v1/{kind}/{value}?at={at}")
            get(f"`GET {kind}?history`{note}", f"/api/v1/{kind}/{value}?history=true")

        usual = leases[0]
        # Nobody holds anything now, years after the log.
        timings.read("`ip`, now", "ip", usual.ip, exits=(1,))
        for lease, note in ((usual, ""), (crowded, ", crowded")):
            for kind, value in (("ip", lease.ip), ("circuit", lease.circuit), ("mac", lease.mac)):
                ask(kind, value, lease.start + 1, note)
        ask("ip", usual.subnet, usual.moment, ", a /24")
        timings.read("`ip --at`, a /8", "ip", "10.0.0.0/8", "--at", usual.moment)
        get("`GET ip?at`, a /8", f"/api/v1/ip/10.0.0.0/8?at={usual.moment}")

        spread = [crowded._replace(start=crowded.start + 2 * row + 1) for row in range(NOTICES)]
        for table, note in ((notices(leases), ""), (notices(spread), ", crowded")):
            (folder / "notices.csv").write_text(table)
            timings.read(f"`lookup` of {NOTICES:,} rows{note}", "lookup", folder / "notices.csv")
            get(f"`POST lookup` of {NOTICES:,} rows{note}", "/api/v1/lookup", table.encode())

        timings.read("`counters`", "counters")
        timings.read("`counters lines`", "counters", "lines")
        for path in (
            "api/v1/counters",
            "api/v1/counters/lines",
            "api/v1/status",
            "healthz",
            "metrics",
            "openapi.json",
            "",
        ):
            get(f"`GET /{path}`", f"/{path}")


def _time_feed(timings: Timings, workload: Workload) -> None:
    log = logs.cached(workload)
    timings.write(f"`replay --feed` of {workload.lines:,} lines", "replay", "--feed", "--year", logs.YEAR, *log.files)
    timings.write("`feed --consumer` of their events", "feed", "--consumer", "bench")
    timings.read("`feed --list`", "feed", "--list")
    timings.read("`replay --dry-run` of the same lines", "replay", "--dry-run", "--year", logs.YEAR, *log.files)


def _time_upkeep(timings: Timings, workload: Workload) -> None:
    an_hour = ("--from", workload.start + 20 * 3600, "--to", workload.start + 21 * 3600)
    timings.read("`forget` of an hour, without `--yes`", "forget", *an_hour, exits=(2,))
    timings.write("`forget` of an hour", "forget", *an_hour, "--yes")
    timings.write("`cleanup` with nothing to remove", "cleanup", "--retention", "365d")
    timings.read("`cleanup --dry-run` of half", "cleanup", "--retention", "14h", "--dry-run")
    timings.write("`cleanup` of half", "cleanup", "--retention", "14h")
