"""Replays of the steady and churn logs: alone, beside the SQL engines, as gzip, and without counters."""

import sys
from statistics import median_high

from benches import logs
from benches.bench import Bench, median_run
from benches.logs import Log
from benches.process import BenchError, output, seconds
from benches.report import number


def replay(bench: Bench) -> None:
    bench.report.fact("steady log", bench.steady.lines / bench.steady_run.seconds, "lines/s", str(bench.steady_run))
    bench.report.fact("churn log", bench.churn.lines / bench.churn_run.seconds, "lines/s", str(bench.churn_run))


def engines(bench: Bench) -> None:
    for name, workload, run, target in (
        ("steady", bench.steady, bench.steady_run, 4),
        ("churn", bench.churn, bench.churn_run, 1),
    ):
        log = logs.cached(workload)
        times = {
            engine: median_high(_time_engine(engine, log) for _ in range(bench.repeat))
            for engine in ("ClickHouse", "DuckDB")
        }
        detail = ", ".join(f"{who} {number(took)} s" for who, took in {"leasedex": run.seconds, **times}.items())
        work = f"{name} log, against"
        bench.report.at_least(f"{work} the faster engine", min(times.values()) / run.seconds, target, "times", detail)
        if name == "steady":
            bench.report.at_least(f"{work} ClickHouse", times["ClickHouse"] / run.seconds, 2, "times")


def gzip(bench: Bench) -> None:
    log = logs.cached(bench.steady)
    packed = log.folder / "packed.log.gz"
    if not packed.exists():
        output(["sh", "-c", 'gzip <"$0" >"$1.new" && mv "$1.new" "$1"', log.files[0], packed])
    logs.warm(packed)

    def count_lines() -> None:
        if int(output(["sh", "-c", 'zcat "$0" | wc -l', packed])) != bench.steady.lines:
            raise BenchError(f"{packed} does not hold the whole log")

    theirs = median_high(seconds(count_lines) for _ in range(bench.repeat))
    ours = bench.time_writes(log, lambda url: bench.replay(url, packed))
    detail = f"{ours}; zcat {number(theirs)} s"
    bench.report.at_least("steady log as gzip, against `zcat | wc -l`", theirs / ours.seconds, 1.5, "times", detail)


def counters(bench: Bench) -> None:
    log = logs.cached(bench.steady)
    # The difference is near the noise, so the two take turns, and more often than elsewhere.
    pairs = [
        (bench.time_replay(log, repeat=1), bench.time_replay(log, "--counter-samples", "0", repeat=1))
        for _ in range(bench.repeat + 2)
    ]
    counted, uncounted = (median_run(runs).seconds for runs in zip(*pairs, strict=True))
    detail = f"{number(counted)} s, and {number(uncounted)} s with `--counter-samples 0`"
    bench.report.at_most("what counters add to the steady time", (counted / uncounted - 1) * 100, 10, "%", detail)


def _time_engine(engine: str, log: Log) -> float:
    took, differences = output([sys.executable, "-P", "-m", "benches.engine", engine, log.files[0], log.table]).split()
    if int(differences):
        raise BenchError(f"{differences} leases differ between {engine} and the log")
    return float(took)
