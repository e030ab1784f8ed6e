"""What no indexer of this layout can avoid: reading the log, and Redis taking the four public keys."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from benches import logs
from benches.bench import Bench, Run
from benches.database import private_redis
from benches.logs import Lease, Log
from benches.process import output, seconds
from benches.report import number

ADDRESSES_AT_ONCE = 192


def floor(bench: Bench) -> None:
    log = logs.cached(bench.steady)
    took = bench.median(lambda: seconds(lambda: output(["wc", "-l", *log.files])))
    bench.report.fact("floor: `wc -l` of the steady log", took, "s")
    _load(bench, "the steady log", log)
    _load(bench, "the churn log", logs.cached(bench.churn))
    subscribers = bench.scaled(1_000_000)
    with logs.temporary(replace(bench.steady, subscribers=subscribers)) as log:
        _load(bench, f"{subscribers:,} addresses", log)


def _load(bench: Bench, name: str, log: Log) -> None:
    with logs.scratch() as folder:
        prepared = folder / "commands"
        with prepared.open("w", newline="") as file:
            for words in _commands(log):
                file.write(f"*{len(words)}\r\n" + "".join(f"${len(word)}\r\n{word}\r\n" for word in words))
        logs.warm(prepared)

        def timer() -> Run:
            with private_redis() as database, prepared.open("rb") as commands:
                run = bench.measure(database, ["redis-cli", "-p", database.port, "--pipe"], stdin=commands)
                database.check(log.rows())
            return run

        run, steady = bench.beside_steady(timer)
    detail = f"Redis's CPU {number(run.redis_cpu_seconds)} s; {number(run.seconds / steady)} times the steady time"
    bench.report.fact(f"floor: the four keys of {name}, from a prepared file", run.seconds, "s", detail)


def _commands(log: Log) -> Iterator[list[str]]:
    """An address's keys change in one transaction with its circuits' keys, as readers need."""
    by_address = defaultdict[str, list[Lease]](list)
    for lease in map(Lease.parse, log.rows()):
        by_address[lease.ip].append(lease)
    addresses, filled = list(by_address.values()), set[str]()
    for first in range(0, len(addresses), ADDRESSES_AT_ONCE):
        yield ["MULTI"]
        strings = ["MSET"]
        for *history, latest in addresses[first : first + ADDRESSES_AT_ONCE]:
            strings += [f"ip:{latest.ip}", _record(latest.circuit, latest)]
            yield ["SADD", f"cn:{latest.circuit}", latest.ip]
            if history:
                strings += [f"hip:{latest.ip}", "\n".join(_record(lease.circuit, lease) for lease in history)]
            for lease in history:
                yield ["APPEND", f"hcn:{lease.circuit}", "\n" * (lease.circuit in filled) + _record(lease.ip, lease)]
                filled.add(lease.circuit)
        yield strings
        yield ["EXEC"]


def _record(name: str, lease: Lease) -> str:
    return " ".join(map(str, [name, *lease[2:]]))
