"""Tables in and out: `lookup`, `import`, and what `estimate` foretells."""

import base64
import csv
import json
import random
from datetime import UTC, datetime
from pathlib import Path
from statistics import median_high

import xlsxwriter

from benches import logs
from benches.bench import Bench
from benches.logs import Lease
from benches.process import BenchError, Command, output, seconds


def notices(leases: list[Lease]) -> str:
    """A table for `lookup`, with a row that each of the leases answers."""
    rows = (f"{lease.ip},{datetime.fromtimestamp(lease.moment, UTC).isoformat()}\n" for lease in leases)
    return "ip,time\n" + "".join(rows)


def mailbox(leases: list[Lease]) -> str:
    """A copyright notice for each: a letter and its ACNS, which is attached too."""
    letter = "We have reason to believe that one of your subscribers has shared the work below.\n" * 30
    mails = []
    for number, lease in enumerate(leases):
        stamp = datetime.fromtimestamp(lease.moment, UTC).isoformat()
        xml = (
            f'<Infringement xmlns="http://www.acns.net/ACNS">\n<Case><ID>{number}</ID></Case>\n'
            f"<Source><TimeStamp>{stamp}</TimeStamp>\n<IP_Address>{lease.ip}</IP_Address><Port>51413</Port></Source>\n"
            "<Content><Item><Title>A work</Title></Item></Content>\n</Infringement>\n"
        )
        mails.append(
            "From notices@example.org Thu Jan  1 00:00:00 2026\nFrom: notices@example.org\nTo: abuse@example.net\n"
            f"Subject: Notice {number}\nContent-Type: multipart/mixed; boundary=part\n\n"
            f"--part\nContent-Type: text/plain\n\n{letter}\n{xml}\n"
            "--part\nContent-Type: application/xml; name=notice.xml\nContent-Transfer-Encoding: base64\n\n"
            f"{base64.encodebytes(xml.encode()).decode()}\n--part--\n\n"
        )
    return "".join(mails)


def write_workbook(path: Path, leases: list[Lease]) -> None:
    """As a spreadsheet saves it, with shared strings and with its times as numbers of days."""
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm:ss", "remove_timezone": True}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["Ticket", "IP", "Time (UTC)"])
        for row, lease in enumerate(leases, 1):
            sheet.write_row(row, 0, [f"T-{row}", lease.ip, datetime.fromtimestamp(lease.moment, UTC)])


def answered_in(bench: Bench, url: str, file: Path, leases: list[Lease]) -> float:
    """The seconds that `lookup` takes to name the circuit of each."""
    command, answers = bench.leasedex(url, "lookup", file, "--format", "csv"), list[str]()
    took = median_high(seconds(lambda: answers.append(output(command))) for _ in range(bench.repeat))
    rows = list(csv.DictReader(answers[-1].splitlines()))
    # A few times lie after the log's end, and so are unconfirmed.
    is_sure = sum(row["verdict"] == "held" for row in rows) >= 0.99 * len(rows)
    if not is_sure or [row["candidates"] for row in rows] != [lease.circuit for lease in leases]:
        raise BenchError(f"`lookup` did not name the circuit of every row of {file.name}")
    return took


def lookup(bench: Bench) -> None:
    log = logs.cached(bench.churn)
    rows, mails, cells = (log.sample(bench.scaled(count), bench.seed) for count in (200_000, 10_000, 100_000))
    with bench.filled(log) as database, logs.scratch() as folder:
        table, mbox, workbook = (folder / f"notices.{kind}" for kind in ("csv", "mbox", "xlsx"))
        table.write_text(notices(rows))
        rate = len(rows) / answered_in(bench, database.url, table, rows)
        bench.report.at_least("`lookup`", rate, 50_000, "rows/s", f"{len(rows):,} rows at random")

        mbox.write_text(mailbox(mails))
        detail = f"{len(mails):,} mails, {mbox.stat().st_size >> 20} MiB"
        bench.report.at_most("`lookup` of a mailbox", answered_in(bench, database.url, mbox, mails), 2, "s", detail)

        write_workbook(workbook, cells)
        took = answered_in(bench, database.url, workbook, cells)
        bench.report.at_most("`lookup` of a workbook", took, 3, "s", f"{len(cells):,} rows")
        command = bench.leasedex(database.url, "lookup", workbook, "--xlsx", folder / "answers.xlsx")
        took = median_high(seconds(lambda: output(command)) for _ in range(bench.repeat))
        bench.report.fact("The same, with the answers as a workbook", took, "s")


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
