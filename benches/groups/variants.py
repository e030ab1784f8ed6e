"""Replays of other logs than the steady one, each against the steady time. All have as many lines."""

from collections.abc import Callable
from dataclasses import replace

from benches import logs
from benches.bench import Bench, Run
from benches.logs import Workload
from benches.report import number

HEADERS = {
    "priority": "RFC 3164 with `<PRI>`",
    "busybox": "BusyBox",
    "short-precise": "`short-precise`",
    "short-iso": "`short-iso`",
    "rfc3339": "RFC 3339",
    "rfc5424": "RFC 5424",
}
END_OF_BERLIN_SUMMER = 1319936400
HALF_A_DAY = 43_200


def headers(bench: Bench) -> None:
    for header, name in HEADERS.items():
        _replay(bench, f"header: {name}", replace(bench.steady, header=header))


def variants(bench: Bench) -> None:
    steady = bench.steady
    autumn = replace(steady, start=END_OF_BERLIN_SUMMER - HALF_A_DAY, summer_until=END_OF_BERLIN_SUMMER)
    _replay(bench, "Europe/Berlin, over the end of summer time", autumn, zone="Europe/Berlin")
    _replay(bench, "IPv6", replace(steady, network="2001:db8:1:2::"))
    _replay(bench, "circuits with spaces", replace(steady, circuit="olt1 eth 1/1/03/04:"))
    _replay(bench, "90% other messages", replace(steady, other=0.9))
    _replay(bench, "365 files", replace(steady, files=365))


def again(bench: Bench) -> None:
    log = logs.cached(bench.steady)
    _compare(bench, "a repeated replay", bench.writes_timer(log, *[lambda url: bench.replay(url, *log.files)] * 2), 1.5)


def backfill(bench: Bench) -> None:
    with logs.temporary(replace(bench.steady, lines=2 * bench.steady.lines, files=2)) as log:
        earlier, later = log.files
        timer = bench.writes_timer(log, lambda url: bench.replay(url, later), lambda url: bench.replay(url, earlier))
        _compare(bench, "a backfill", timer, 2)


def addresses(bench: Bench) -> None:
    subscribers = bench.scaled(1_000_000)
    run = _replay(bench, f"{subscribers:,} addresses", replace(bench.steady, subscribers=subscribers), limit=5)
    bench.report.at_most(f"memory of a replay: {subscribers:,} addresses", run.peak_mib, 256, "MiB")


def _replay(bench: Bench, work: str, workload: Workload, zone: str = "UTC", limit: float = 1.5) -> Run:
    with logs.temporary(workload) as log:
        return _compare(bench, work, bench.replay_timer(log, zone=zone), limit)


def _compare(bench: Bench, work: str, timer: Callable[[], Run], limit: float) -> Run:
    run, steady = bench.beside_steady(timer)
    detail = f"{run}; steady {number(steady)} s"
    bench.report.at_most(work, run.seconds / steady, limit, "times the steady time", detail)
    return run
