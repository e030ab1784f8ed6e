"""The memory of a replay, and of Redis afterwards."""

import json
import subprocess
from dataclasses import replace

from benches import logs
from benches.bench import Bench, Run
from benches.database import private_redis
from benches.logs import Log, Workload
from benches.process import output, running

REPLAY_MIB = 256
BYTES_A_LEASE = 300
BYTES_AN_ADDRESS = 800
# Of 1,000 subscribers.
LINES_A_DAY = 96_000


def memory(bench: Bench) -> None:
    report = bench.report
    report.at_most("memory of a replay: steady log", bench.steady_run.peak_mib, REPLAY_MIB, "MiB")
    report.at_most("memory of a replay: churn log", bench.churn_run.peak_mib, REPLAY_MIB, "MiB")
    short = _piped(bench, bench.steady)
    long = _piped(bench, replace(bench.steady, lines=10 * bench.steady.lines))
    report.at_most("memory of a replay: ten times the lines, piped", long.peak_mib, REPLAY_MIB, "MiB", str(long))
    growth = long.peak_mib / short.peak_mib
    report.at_most("the same, against the steady log piped", growth, 1.1, "times", str(short))


def redis_memory(bench: Bench) -> None:
    """Two databases with unlike shares of history give the cost of a lease and of an address."""
    steady_addresses, steady_history = _counts(logs.cached(bench.steady))
    churn_addresses, churn_history = _counts(logs.cached(bench.churn))
    steady_bytes, churn_bytes = bench.steady_run.redis_bytes, bench.churn_run.redis_bytes
    determinant = churn_history * steady_addresses - steady_history * churn_addresses
    a_lease = (churn_bytes * steady_addresses - steady_bytes * churn_addresses) / determinant
    an_address = (steady_bytes - a_lease * steady_history) / steady_addresses
    churn = f"churn: {churn_bytes:,} bytes, {churn_addresses:,} addresses, {churn_history:,} in the history"
    steady = f"steady: {steady_bytes:,} bytes, {steady_addresses:,} addresses, {steady_history:,} in the history"
    bench.report.at_most("Redis memory: a lease in the history", a_lease, BYTES_A_LEASE, "bytes", churn)
    bench.report.at_most("Redis memory: an address", an_address, BYTES_AN_ADDRESS, "bytes", steady)


def year(bench: Bench) -> None:
    """A small site's whole retention, and what `estimate` foretells of it from one day."""
    workload = Workload(bench.seed, bench.scaled(35_000_000), 1000)
    run = _piped(bench, workload)
    bench.report.at_most("Redis memory: a year of 1,000 subscribers", run.redis_bytes / 1e6, 80, "MB", str(run))
    with logs.temporary(replace(workload, lines=LINES_A_DAY)) as day:
        retention = f"--retention={workload.lines / LINES_A_DAY * 86400:.0f}s"
        command = bench.leasedex("redis://unused", "estimate", *day.files, retention, "--year", logs.YEAR)
        foretold = json.loads(output([*command, "--format=json"]))
    # A replay of many windows appends to the histories, as the daemon does, so Redis holds some room in reserve.
    detail = f"{foretold['bytes'] / 1e6:.1f} MB after a restart"
    most = foretold["running_bytes"] / run.redis_bytes
    bench.report.at_least("`estimate`'s most for that year, from one day", most, 1, "times", detail)


def _counts(log: Log) -> tuple[int, int]:
    rows = log.rows()
    addresses = len({row.partition(",")[0] for row in rows})
    return addresses, len(rows) - addresses


def _piped(bench: Bench, workload: Workload) -> Run:
    with logs.scratch() as folder, private_redis() as database:
        log = Log(folder)
        with running([*workload.command(), "--leases", log.table], stdout=subprocess.PIPE) as generator:
            run = bench.measure(database, bench.replay(database.url, "-"), stdin=generator.stdout)
            generator.wait()
        database.check(log.rows())
    return run
