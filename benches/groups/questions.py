"""Questions over HTTP: as many as the server can take, and a few while Redis is busy."""

import itertools
import time
from dataclasses import replace
from pathlib import Path
from statistics import median_high

from benches import logs
from benches.bench import Bench
from benches.database import Database
from benches.logs import Lease
from benches.process import BenchError, Command, in_background, output
from benches.server import Server, question_path, serving

LOAD_SCRIPT = Path(__file__).parent.parent / "load.lua"
CONNECTIONS = 32
QUESTIONS_A_SECOND = 100
BUSY_MS = 20


def http(bench: Bench) -> None:
    log, report = logs.cached(bench.churn), bench.report
    leases = log.sample(bench.scaled(200_000), bench.seed)
    with bench.filled(log) as database, serving(bench, database.url) as server:
        few = leases[: max(bench.scaled(500), 100)]
        for lease in few:
            server.time_question("ip", lease.ip, lease)
        loads = [_load(server, leases, bench.scaled(5)) for _ in range(bench.repeat)]
        rate, p99_ms = (median_high(figures) for figures in zip(*loads, strict=True))
        detail = f"{len(log.rows()):,} leases, {CONNECTIONS} connections"
        report.at_least("HTTP lookups, audit log on", rate, 10_000, "a second", detail)
        report.at_most("HTTP lookups at that rate", p99_ms, 10, "ms at p99")
        server.connection.close()
        report.latency("a MAC at one time", [server.time_question("mac", lease.mac, lease) for lease in few], 20)
        report.latency("a /24 at one time", [server.time_question("ip", lease.subnet, lease) for lease in few], 20)


def busy(bench: Bench) -> None:
    for name, workload in (("steady", bench.steady), ("churn", bench.churn)):
        # The questions need leases from the start, so the replay follows on an earlier one.
        with logs.temporary(replace(workload, lines=workload.lines // 10, start=workload.start - 14_400)) as earlier:
            log, leases = logs.cached(workload), earlier.sample(10_000, bench.seed)
            with bench.filled(earlier) as database:
                delays = _ask_during(bench, database, bench.replay(database.url, *log.files), leases)
        bench.report.latency(f"a question during a replay of the {name} log", delays, BUSY_MS)
    log = logs.cached(bench.churn)
    sample = log.sample(20_000, bench.seed)
    kept_from = max(lease.start for lease in sample) - 13 * 3600
    recent = [lease for lease in sample if lease.start > kept_from]
    with bench.filled(log) as database:
        before = database.used_bytes()
        delays = _ask_during(bench, database, bench.leasedex(database.url, "cleanup", "--retention", "14h"), recent)
        if database.used_bytes() >= before:
            raise BenchError("the cleanup freed no memory")
    bench.report.latency("a question during a cleanup of half the churn log's leases", delays, BUSY_MS)


def _ask_during(bench: Bench, database: Database, command: Command, leases: list[Lease]) -> list[float]:
    """Asks at a fixed pace. A question that a slow one kept from being sent counts that wait too."""
    delays, lateness = [], 0.0
    with serving(bench, database.url) as server:
        server.time_question("ip", leases[0].ip, leases[0])
        with in_background(command) as is_at_work:
            for lease in itertools.cycle(leases):
                delays.append(lateness + server.time_question("ip", lease.ip, lease))
                lateness = max(delays[-1] - 1 / QUESTIONS_A_SECOND, 0)
                time.sleep(max(1 / QUESTIONS_A_SECOND - delays[-1], 0))
                if not is_at_work():
                    break
    return delays


def _load(server: Server, leases: list[Lease], seconds: int) -> tuple[float, float]:
    """Lookups a second, and their p99 in milliseconds."""
    server.audit_log.write_bytes(b"")
    with logs.scratch() as folder:
        (folder / "paths").write_text("".join(f"{question_path('ip', lease.ip, lease)}\n" for lease in leases))
        wrk = ["wrk", "--threads=1", f"--connections={CONNECTIONS}", f"--duration={seconds}", f"--script={LOAD_SCRIPT}"]
        target = [f"--header=Authorization: Bearer {server.token}", f"http://127.0.0.1:{server.port}"]
        totals = output([*wrk, *target, "--", folder / "paths"]).splitlines()[-1]
    answered, failed, microseconds, p99_microseconds = map(float, totals.split())
    audited = server.audit_log.read_bytes().count(b"\n")
    if failed or audited < answered:
        raise BenchError(f"of {answered:.0f} lookups, {failed:.0f} failed and {audited} are in the audit log")
    return answered / microseconds * 1e6, p99_microseconds / 1000
