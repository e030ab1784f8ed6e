"""Tables in and out: `lookup`, `import`, and what `estimate` foretells."""

import csv
import json
import random
from datetime import UTC, datetime
from statistics import median_high

from benches import logs
from benches.bench import Bench
from benches.logs import Lease
from benches.process import BenchError, Command, output, seconds


def notices(leases: list[Lease]) -> str:
    """A table for `lookup`, with a row that each of the leases answers."""
    rows = (f"{lease.ip},{datetime.fromtimestamp(lease.moment, UTC).isoformat()}\n" for lease in leases)
    return "ip,time\n" + "".join(rows)


def lookup(bench: Bench) -> None:
    log = logs.cached(bench.churn)
    leases = log.sample(bench.scaled(200_000), bench.seed)
    with bench.filled(log) as database, logs.scratch() as folder:
        (folder / "notices.csv").write_text(notices(leases))
        command = bench.leasedex(database.url, "lookup", folder / "notices.csv", "--format", "csv")
        answers = list[str]()
        took = median_high(seconds(lambda: answers.append(output(command))) for _ in range(bench.repeat))
    if [row["circuit"] for row in csv.DictReader(answers[-1].splitlines())] != [lease.circuit for lease in leases]:
        raise BenchError("`lookup` did not name the circuit of every row")
    bench.report.at_least("`lookup`", len(leases) / took, 50_000, "rows/s", f"{len(leases):,} rows at random")


def import_rows(bench: Bench) -> None:
    log = logs.cached(bench.churn)
    rows = log.rows()
    random.Random(bench.seed).shuffle(rows)
    with logs.scratch() as folder:
        table = folder / "shuffled.csv"
        table.write_text("\n".join(rows) + "\n")
        logs.warm(table)
        run = bench.median(bench.writes_timer(log, lambda url: bench.leasedex(url, "import", table)))
    detail = f"{len(rows):,} rows: {run}"
    bench.report.at_least("`import`, in random order", len(rows) / run.seconds, 200_000, "rows/s", detail)


def estimate(bench: Bench) -> None:
    for name, workload, run in (("steady", bench.steady, bench.steady_run), ("churn", bench.churn, bench.churn_run)):
        log = logs.cached(workload)
        command: Command = [bench.binary, "estimate", *log.files, "--year", logs.YEAR, "--format", "json"]
        foretold = json.loads(output(command))["bytes"]
        detail = f"{foretold:,} bytes for Redis's {run.redis_bytes:,}"
        bench.report.at_most(f"`estimate`, {name} log", abs(foretold / run.redis_bytes - 1) * 100, 15, "% off", detail)
