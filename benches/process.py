"""Starting, timing and stopping programs."""

import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

Command = Sequence[str | Path | int | float]
Process = subprocess.Popen[bytes]
Stream = IO[bytes] | int | None

PATIENCE_SECONDS = 60


class BenchError(Exception):
    """A program failed or gave a wrong result, so its time means nothing."""


def words(command: Command) -> list[str]:
    return [str(word) for word in command]


def output(command: Command, *, stdin: Stream = None, keep: bool = True, exits: Sequence[int] = (0,)) -> str:
    stdout = subprocess.PIPE if keep else subprocess.DEVNULL
    done = subprocess.run(words(command), stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, text=True, check=False)
    if done.returncode not in exits:
        raise BenchError(f"`{' '.join(words(command))}` exited with {done.returncode}: {done.stderr[-1000:]}")
    return done.stdout or ""


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


@contextmanager
def running(command: Command, *, stdout: Stream = subprocess.DEVNULL, stderr: Stream = None) -> Iterator[Process]:
    with subprocess.Popen(words(command), stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def in_background(command: Command) -> Iterator[Callable[[], bool]]:
    """Runs a command that must succeed, and gives a test for whether it is still at work."""
    with running(command, stderr=subprocess.PIPE) as process:
        yield lambda: process.poll() is None
        errors = process.communicate()[1].decode()
        if process.returncode != 0:
            raise BenchError(f"`{' '.join(words(command))}` exited with {process.returncode}: {errors[-1000:]}")


def wait_until(is_done: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not is_done():
        if time.monotonic() > deadline:
            raise BenchError(f"waited {PATIENCE_SECONDS} s for {what}")
        time.sleep(0.01)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_for_port(process: Process, port: int) -> None:
    def is_open() -> bool:
        if process.poll() is not None:
            raise BenchError(f"{process.args!r} exited with {process.returncode}")
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    wait_until(is_open, f"port {port} to open")


def proc_field(path: str, name: str) -> str:
    """A value from one of the `name: value` files in /proc."""
    fields = (line.partition(":") for line in Path(path).read_text().splitlines())
    return next((value.strip() for key, _, value in fields if key.strip() == name), "unknown")


def cpu_seconds(process: Process) -> float:
    # The clock that clock_getcpuclockid(3) gives on Linux. /proc counts in steps of 10 ms.
    return time.clock_gettime(~process.pid << 3 | 2)


def peak_mib(process: Process) -> float:
    return int(proc_field(f"/proc/{process.pid}/status", "VmHWM").split()[0]) / 1024
