"""Logs from examples/make_log.rs, each with the leases that it must give."""

import hashlib
import os
import random
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from benches.process import Command, output

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "target" / "bench"
GENERATOR = WORK / "make_log"
GENERATOR_SOURCE = ROOT / "examples" / "make_log.rs"
YEAR = 2011
LEASE_SECONDS = 1800


@dataclass(frozen=True)
class Workload:
    """The generator's options."""

    seed: int
    lines: int
    subscribers: int
    churn: float = 0.005
    other: float = 0
    start: int = 1308268800
    network: str = "10.0.0.0"
    circuit: str = "CN-"
    header: str = "rfc3164"
    summer_until: int = 0
    files: int = 1

    def command(self) -> Command:
        options = ((f"--{name.replace('_', '-')}", value) for name, value in asdict(self).items())
        return [GENERATOR, *(word for option in options for word in option)]


class Lease(NamedTuple):
    """A row of the SQL table."""

    ip: str
    circuit: str
    start: int
    stop: int
    service_type: str
    access_type: str
    mac: str

    @staticmethod
    def parse(row: str) -> "Lease":
        ip, circuit, start, stop, service_type, access_type, mac = row.split(",")
        return Lease(ip, circuit, int(start), int(stop), service_type, access_type, mac)

    @property
    def moment(self) -> int:
        """A time at which this is the address's only lease, and which the log covers."""
        return self.start + 30

    @property
    def subnet(self) -> str:
        return f"{self.ip.rpartition('.')[0]}.0/24"


@dataclass(frozen=True)
class Log:
    folder: Path

    @property
    def files(self) -> list[Path]:
        return sorted(self.folder.glob("part*.log"))

    @property
    def table(self) -> Path:
        """The right leases, as CSV, in order of start."""
        return self.folder / "leases.csv"

    def rows(self) -> list[str]:
        return self.table.read_text().splitlines()

    def sample(self, count: int, seed: int) -> list[Lease]:
        return [Lease.parse(row) for row in random.Random(seed).choices(self.rows(), k=count)]


def warm(*files: Path) -> None:
    """Leaves files in the page cache, with nothing of them still to be written during a measurement."""
    block = bytearray(1 << 20)
    for path in files:
        with path.open("rb", buffering=0) as file:
            os.fsync(file.fileno())
            while file.readinto(block):
                pass


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=WORK) as folder:
        yield Path(folder)


@contextmanager
def temporary(workload: Workload) -> Iterator[Log]:
    """A log that is used once. Keeping them all would take 25 GB."""
    with scratch() as folder:
        log = _generate(workload, folder)
        warm(*log.files)
        yield log


def cached(workload: Workload) -> Log:
    name = hashlib.sha256(repr(workload).encode() + GENERATOR_SOURCE.read_bytes()).hexdigest()[:12]
    log = Log(WORK / "logs" / name)
    if not log.folder.exists():
        with scratch() as folder:
            shutil.move(_generate(workload, folder / name).folder, log.folder)
    warm(*log.files)
    return log


def _generate(workload: Workload, folder: Path) -> Log:
    log = Log(folder)
    folder.mkdir(exist_ok=True)
    output([*workload.command(), "--into", folder, "--leases", log.table])
    return log
