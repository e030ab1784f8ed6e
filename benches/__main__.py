"""Measures leasedex against its targets, and prints the figures as Markdown.

Exits with 0 if every target holds, 1 if one is missed, and 2 if a result is wrong or a program fails.
"""

import argparse
import os
import platform
import signal
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from benches import logs
from benches.bench import Bench
from benches.groups import commands, daemon, floor, formats, memory, questions, replay, tables, variants
from benches.process import BenchError, output, proc_field

GROUPS: dict[str, Callable[[Bench], None]] = {
    "replay": replay.replay,
    "engines": replay.engines,
    "floor": floor.floor,
    "gzip": replay.gzip,
    "counters": replay.counters,
    "headers": variants.headers,
    "variants": variants.variants,
    "formats": formats.formats,
    "ports": formats.ports,
    "again": variants.again,
    "backfill": variants.backfill,
    "addresses": variants.addresses,
    "memory": memory.memory,
    "year": memory.year,
    "redis-memory": memory.redis_memory,
    "daemon": daemon.daemon,
    "flood": daemon.flood,
    "busy": questions.busy,
    "http": questions.http,
    "lookup": tables.lookup,
    "import": tables.import_rows,
    "estimate": tables.estimate,
    "commands": commands.commands,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="of the logs and questions (default: 1)")
    parser.add_argument("--scale", type=float, default=1, metavar="F", help="the targets are for 1, the default")
    parser.add_argument("--binary", type=Path, metavar="PATH", help="measure this leasedex, and build none")
    parser.add_argument("--repeat", type=int, default=3, metavar="N", help="take the median of N runs (default: 3)")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"{', '.join(GROUPS)} (default: all)")
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.groups if name not in GROUPS]:
        parser.error(f"there is no group {unknown[0]}; choose from {', '.join(GROUPS)}")
    if arguments.scale < 0.01 or arguments.repeat < 1 or arguments.seed < 0:
        parser.error("--scale must be at least 0.01, --repeat at least 1 and --seed at least 0")
    if arguments.binary and not os.access(arguments.binary, os.X_OK):
        parser.error(f"{arguments.binary} is not a program")
    return arguments


def build(binary: Path | None) -> Path:
    (logs.WORK / "logs").mkdir(parents=True, exist_ok=True)
    if not logs.GENERATOR.exists() or logs.GENERATOR.stat().st_mtime < logs.GENERATOR_SOURCE.stat().st_mtime:
        output(["rustc", "--edition=2024", "-O", "-o", logs.GENERATOR, logs.GENERATOR_SOURCE])
    if binary:
        return binary.resolve()
    print("Building leasedex", file=sys.stderr)
    target = logs.ROOT / "target"
    output(["cargo", "build", "--release", "--manifest-path", logs.ROOT / "Cargo.toml", "--target-dir", target])
    return target / "release" / "leasedex"


def describe(bench: Bench) -> None:
    gib = int(proc_field("/proc/meminfo", "MemTotal").split()[0]) / 2**20
    redis = output(["redis-server", "--version"]).partition("v=")[2].split()[0]
    cores = len(os.sched_getaffinity(0))
    print(f"- {proc_field('/proc/cpuinfo', 'model name')}, {cores} cores, {gib:.0f} GiB, Linux {platform.release()}")
    print(
        f"- {output([bench.binary, '--version']).strip()}, Redis {redis}, DuckDB {version('duckdb')}, "
        f"chDB {version('chdb')} (engine {version('chdb-core')}), {output(['gzip', '--version']).splitlines()[0]}"
    )
    print(
        f"- `--seed {bench.seed} --scale {bench.scale:g} --repeat {bench.repeat}`: {bench.steady.lines:,} lines a log"
    )


def main() -> int:
    arguments = parse_arguments()
    # Leave through the `with` blocks, which stop the servers.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(2))
    for name in [name for name in os.environ if name.startswith("LEASEDEX_")]:
        del os.environ[name]
    bench = Bench(build(arguments.binary), arguments.seed, arguments.scale, arguments.repeat)
    describe(bench)
    began, has_failed = time.monotonic(), False
    for name in arguments.groups or GROUPS:
        try:
            GROUPS[name](bench)
        except BenchError as error:
            bench.report.failure(name, error)
            has_failed = True
    verdicts = bench.report.verdicts
    print(f"\n{sum(verdicts)} of {len(verdicts)} targets hold. The run took {time.monotonic() - began:.0f} s.")
    return 2 if has_failed else int(not all(verdicts))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (BenchError, KeyboardInterrupt) as error:
        print(str(error) or "Interrupted", file=sys.stderr)
        sys.exit(2)
