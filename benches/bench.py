"""What every group needs: the workloads, the binary, and a timed and checked replay."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import SupportsFloat, TypeVar

from benches import logs
from benches.database import Database, private_redis
from benches.logs import Log, Workload
from benches.process import Command, Stream, cpu_seconds, output, seconds
from benches.report import Report, number


@dataclass(frozen=True)
class Run:
    """One finished command that wrote to Redis."""

    seconds: float
    cpu_seconds: float
    redis_cpu_seconds: float
    peak_mib: float
    redis_bytes: int

    def __str__(self) -> str:
        cpu = f"CPU {number(self.cpu_seconds)} s and Redis {number(self.redis_cpu_seconds)} s"
        return f"{number(self.seconds)} s, {cpu}, {self.peak_mib:.0f} MiB"

    def __float__(self) -> float:
        return self.seconds


Timed = TypeVar("Timed", bound=SupportsFloat)


@dataclass
class Bench:
    binary: Path
    seed: int
    scale: float
    repeat: int
    report: Report = field(default_factory=Report)

    def scaled(self, count: int) -> int:
        return max(round(count * self.scale), 1)

    @property
    def steady(self) -> Workload:
        return Workload(self.seed, self.scaled(10_000_000), self.scaled(90_000))

    @property
    def churn(self) -> Workload:
        return replace(self.steady, churn=0.1)

    @cached_property
    def steady_run(self) -> Run:
        return self.median(self.replay_timer(logs.cached(self.steady)))

    @cached_property
    def churn_run(self) -> Run:
        return self.median(self.replay_timer(logs.cached(self.churn)))

    def leasedex(self, url: str, *arguments: str | Path | int | float, zone: str = "UTC") -> Command:
        # An empty settings file keeps out the machine's own.
        return [self.binary, *arguments, "--redis", url, "--timezone", zone, "--config", os.devnull]

    def replay(self, url: str, *arguments: str | Path, zone: str = "UTC") -> Command:
        return self.leasedex(url, "replay", "--strict", "--year", logs.YEAR, *arguments, zone=zone)

    def measure(self, database: Database, command: Command, stdin: Stream = None) -> Run:
        database.settle()
        with logs.scratch() as folder:
            # A direct child would report this process's memory as its own peak.
            timed = ["/usr/bin/time", "--format=%U %S %M", "--output", folder / "usage", *command]
            redis_before = cpu_seconds(database.process)
            took = seconds(lambda: output(timed, stdin=stdin))
            redis_cpu = cpu_seconds(database.process) - redis_before
            user, system, peak_kib = map(float, (folder / "usage").read_text().split())
        return Run(took, user + system, redis_cpu, peak_kib / 1024, database.used_bytes())

    def in_turns(self, *timers: Callable[[], Timed], more: int = 0) -> list[Timed]:
        """The median of each. They take turns, as a machine's speed drifts."""
        rounds = [[timer() for timer in timers] for _ in range(self.repeat + more)]
        return [sorted(runs, key=float)[len(runs) // 2] for runs in zip(*rounds, strict=True)]

    def median(self, timer: Callable[[], Timed]) -> Timed:
        return self.in_turns(timer)[0]

    def beside_steady(self, timer: Callable[[], Run]) -> tuple[Run, float]:
        """Also gives the steady time, taken in turns with it."""
        steady, run = self.in_turns(self.replay_timer(logs.cached(self.steady)), timer)
        return run, steady.seconds

    def writes_timer(self, log: Log, *steps: Callable[[str], Command]) -> Callable[[], Run]:
        """Times the last of `steps` on a new Redis, which must then hold the leases of `log`."""

        def timer() -> Run:
            with private_redis() as database:
                run = [self.measure(database, step(database.url)) for step in steps][-1]
                database.check(log.rows())
            return run

        return timer

    def replay_timer(self, log: Log, *options: str, zone: str = "UTC") -> Callable[[], Run]:
        return self.writes_timer(log, lambda url: self.replay(url, *log.files, *options, zone=zone))

    @contextmanager
    def filled(self, log: Log, *options: str) -> Iterator[Database]:
        with private_redis() as database:
            output(self.replay(database.url, *log.files, *options))
            database.settle()
            yield database
