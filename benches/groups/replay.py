"""Replays of the steady and churn logs: alone, beside the SQL engines, as gzip, and without counters."""

import sys
from collections.abc import Callable
from functools import partial
from typing import SupportsFloat

from benches import logs
from benches.bench import Bench
from benches.logs import Log
from benches.process import BenchError, output, seconds
from benches.report import number


def replay(bench: Bench) -> None:
    bench.report.fact("steady log", bench.steady.lines / bench.steady_run.seconds, "lines/s", str(bench.steady_run))
    bench.report.fact("churn log", bench.churn.lines / bench.churn_run.seconds, "lines/s", str(bench.churn_run))


def engines(bench: Bench) -> None:
    for name, workload, target in (("steady", bench.steady, 4), ("churn", bench.churn, 1)):
        log = logs.cached(workload)
        timers: dict[str, Callable[[], SupportsFloat]] = {"leasedex": bench.replay_timer(log)}
        timers |= {engine: partial(_time_engine, engine, log) for engine in ("ClickHouse", "DuckDB")}
        times = dict(zip(timers, map(float, bench.in_turns(*timers.values())), strict=True))
        detail = ", ".join(f"{who} {number(took)} s" for who, took in times.items())
        ours, work = times.pop("leasedex"), f"{name} log, against"
        bench.report.at_least(f"{work} the faster engine", min(times.values()) / ours, target, "times", detail)
        if name == "steady":
            bench.report.at_least(f"{work} ClickHouse", times["ClickHouse"] / ours, 2, "times")


def gzip(bench: Bench) -> None:
    log = logs.cached(bench.steady)
    packed = log.folder / "packed.log.gz"
    if not packed.exists():
        output(["sh", "-c", 'gzip <"$0" >"$1.new" && mv "$1.new" "$1"', log.files[0], packed])
    logs.warm(packed)

    def count_lines() -> None:
        if int(output(["sh", "-c", 'zcat "$0" | wc -l', packed])) != bench.steady.lines:
            raise BenchError(f"{packed} does not hold the whole log")

    timers: list[Callable[[], SupportsFloat]] = [bench.writes_timer(log, lambda url: bench.replay(url, packed))]
    ours, theirs = bench.in_turns(*timers, lambda: seconds(count_lines))
    ratio, detail = float(theirs) / float(ours), f"{ours}; zcat {number(float(theirs))} s"
    bench.report.at_least("steady log as gzip, against `zcat | wc -l`", ratio, 1.5, "times", detail)


def counters(bench: Bench) -> None:
    log = logs.cached(bench.steady)
    # The difference is near the noise, so it takes more runs.
    timers = bench.replay_timer(log), bench.replay_timer(log, "--counter-samples", "0")
    counted, uncounted = map(float, bench.in_turns(*timers, more=6))
    detail = f"{number(counted)} s, and {number(uncounted)} s with `--counter-samples 0`"
    bench.report.at_most("what counters add to the steady time", (counted / uncounted - 1) * 100, 10, "%", detail)


def _time_engine(engine: str, log: Log) -> float:
    took, differences = output([sys.executable, "-P", "-m", "benches.engine", engine, log.files[0], log.table]).split()
    if int(differences):
        raise BenchError(f"{differences} leases differ between {engine} and the log")
    return float(took)
