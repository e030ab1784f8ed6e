"""The same leases in each format, and prefixes and blocks of ports among many."""

import csv
import json
import random
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache, partial
from ipaddress import IPv4Address
from pathlib import Path
from statistics import median_high
from typing import NamedTuple

from benches import logs
from benches.bench import Bench, Run
from benches.database import private_redis
from benches.groups.tables import notices
from benches.logs import LEASE_SECONDS, Lease
from benches.process import BenchError, output
from benches.report import number
from benches.server import Server, serving

BLOCK_PORTS = 512
BLOCKS_AN_ADDRESS = 126
BYTES_A_BLOCK = 100


class Event(NamedTuple):
    time: int
    # 0 for the start, 1 for a renewal and -1 for the end, which so comes first within a second.
    phase: int
    lease: Lease


@lru_cache(maxsize=4)
def _stamp(second: int, form: str = "%Y-%m-%dT%H:%M:%SZ") -> str:
    return datetime.fromtimestamp(second, UTC).strftime(form)


def _syslog(event: Event, program: str, *messages: str) -> str:
    return "".join(f"{_stamp(event.time)} srv1 {program} {message}\n" for message in messages)


def _dhcpd(event: Event) -> str:
    ip, mac = event.lease.ip, event.lease.mac
    request, ack = f"DHCPREQUEST for {ip} from {mac} (cpe) via eth0", f"DHCPACK on {ip} to {mac} (cpe) via eth0"
    return _syslog(event, "dhcpd[9]:", request, ack)


def _infoblox(event: Event) -> str:
    ack = f"DHCPACK on {event.lease.ip} to {event.lease.mac} (cpe) via eth1 relay 192.0.2.2"
    return _syslog(
        event, "192.0.2.1 dhcpd[9]:", f"{ack} lease-duration {LEASE_SECONDS} (RENEW) uid 01:{event.lease.mac}"
    )


def _kea(event: Event) -> str:
    label = f"[hwtype=1 {event.lease.mac}], cid=[01:{event.lease.mac}], tid={random.getrandbits(32):#x}"
    received = f"DHCP4_PACKET_RECEIVED {label}: DHCPREQUEST (type 3) received from {event.lease.ip} on interface eth0"
    granted = f"DHCP4_LEASE_ALLOC {label}: lease {event.lease.ip} has been allocated for {LEASE_SECONDS} seconds"
    sent = f"DHCP4_PACKET_SEND {label}: trying to send packet DHCPACK (type 5) on interface eth0"
    return _syslog(event, "kea-dhcp4: INFO  [kea-dhcp4.leases.140015133700608]", received, granted, sent)


def _forensic(event: Event) -> str:
    lease = event.lease
    return (
        f"{_stamp(event.time, '%F %T UTC')} Address: {lease.ip} has been assigned for 0 hrs 30 mins 0 secs to a device "
        f"with hardware address: hwtype=1 {lease.mac} connected via relay at address: 192.0.2.2, identified by "
        f"circuit-id: {lease.circuit.encode().hex(':')} ({lease.circuit})\n"
    )


def _dnsmasq(event: Event) -> str:
    client = f"(eth0) {event.lease.ip} {event.lease.mac}"
    return _syslog(event, "dnsmasq-dhcp[9]:", f"DHCPREQUEST{client}", f"DHCPACK{client} cpe")


def _windows(event: Event) -> str:
    stamp, mac = _stamp(event.time, "%m/%d/%y,%T"), event.lease.mac.replace(":", "").upper()
    return f"{10 + event.phase},{stamp},Renew,{event.lease.ip},cpe,{mac},,{random.getrandbits(32)},0,,,,,,,,,0\r\n"


def _mikrotik(event: Event) -> str:
    verb = "deassigned" if event.phase else "assigned"
    return _syslog(event, "dhcp,info", f"lan1 {verb} {event.lease.ip} for {event.lease.mac.upper()} cpe")


def _detail(event: Event) -> str:
    lease = event.lease
    attributes = {
        "Acct-Status-Type": ["Start", "Interim-Update", "Stop"][event.phase],
        "User-Name": f'"{lease.mac}"',
        "Acct-Session-Id": f'"{lease.ip}-{lease.start}"',
        "NAS-IP-Address": "192.0.2.10",
        "Framed-IP-Address": lease.ip,
        "Calling-Station-Id": f'"{lease.mac}"',
        "ADSL-Agent-Circuit-Id": f"0x{lease.circuit.encode().hex()}",
        "Acct-Session-Time": event.time - lease.start,
        "Acct-Input-Octets": random.getrandbits(32),
        "Acct-Output-Octets": random.getrandbits(32),
        "Acct-Delay-Time": 0,
        "Event-Timestamp": _stamp(event.time, '"%b %e %Y %T UTC"'),
        "Timestamp": event.time,
    }
    lines = "".join(f"\t{name} = {value}\n" for name, value in attributes.items())
    return f"{_stamp(event.time, '%a %b %e %T %Y')}\n{lines}\n"


# How each writes an event, and the phases that it logs.
FORMATS: dict[str, tuple[Callable[[Event], str], set[int]]] = {
    "dhcpd": (_dhcpd, {0, 1}),
    "Infoblox": (_infoblox, {0, 1}),
    "Kea": (_kea, {0, 1}),
    "Kea's forensic log": (_forensic, {0, 1}),
    "dnsmasq": (_dnsmasq, {0, 1}),
    "Windows": (_windows, {0, 1}),
    "MikroTik": (_mikrotik, {0, -1}),
    "`detail`": (_detail, {0, 1, -1}),
}


def _events(leases: list[Lease]) -> Iterator[Event]:
    end = max(lease.start for lease in leases)
    for lease in leases:
        yield Event(lease.start, 0, lease)
        renewals = range(
            lease.start + LEASE_SECONDS // 2, min(lease.stop - LEASE_SECONDS // 2, end), LEASE_SECONDS // 2
        )
        yield from (Event(second, 1, lease) for second in renewals)
        if lease.stop <= end:
            yield Event(lease.stop, -1, lease)


def formats(bench: Bench) -> None:
    log = logs.cached(replace(bench.steady, lines=bench.scaled(1_000_000), subscribers=bench.scaled(9_000)))
    leases = [Lease.parse(row) for row in log.rows()]
    events, end = sorted(_events(leases)), max(lease.start for lease in leases)
    asked = [lease for lease in log.sample(2_000, bench.seed) if lease.moment < min(lease.stop, end)]
    for name, (write, phases) in FORMATS.items():
        with logs.scratch() as folder:
            own = [event for event in events if event.phase in phases]
            with (folder / "log").open("w") as file:
                file.writelines(map(write, own))
            (folder / "notices.csv").write_text(notices(asked))
            logs.warm(folder / "log")
            run = bench.median(partial(_replay_and_check, bench, folder, asked))
            detail = f"{len(own):,} events in {(folder / 'log').stat().st_size / 1e6:.0f} MB: {run}"
        bench.report.fact(f"format: {name}", len(own) / run.seconds, "events/s", detail)


def _replay_and_check(bench: Bench, folder: Path, asked: list[Lease]) -> Run:
    with private_redis() as database:
        run = bench.measure(database, bench.replay(database.url, folder / "log", f"--lease-time={LEASE_SECONDS}"))
        answers = output(bench.leasedex(database.url, "lookup", folder / "notices.csv", "--format", "csv"))
    held = [(row["mac"], lease.mac) for row, lease in zip(csv.DictReader(answers.splitlines()), asked, strict=True)]
    held = [pair for pair in held if pair[0]]
    if len(held) < 0.9 * len(asked) or any(got != right for got, right in held):
        raise BenchError(f"of {len(asked)} answers, {len(held)} are `held`, or one of those is wrong")
    return run


def ports(bench: Bench) -> None:
    workload = replace(bench.steady, network="100.64.0.0")
    log, count = logs.cached(workload), bench.scaled(10_000_000)
    leases = [Lease.parse(row) for row in log.rows()]
    with bench.filled(log) as database, logs.scratch() as folder:
        blocks = _write_blocks(folder / "nat.log", leases, count, bench.seed)
        before = database.used_bytes()
        run = bench.measure(database, bench.replay(database.url, folder / "nat.log"))
        bench.report.fact("format: Juniper's blocks", 2 * count / run.seconds, "events/s", str(run))
        a_block = (run.redis_bytes - before) / count
        bench.report.at_most("Redis memory: a block in the history", a_block, BYTES_A_BLOCK, "bytes", f"of {count:,}")

        # Each of these subscribers also has a prefix, with as many lines.
        asked = log.sample(500, bench.seed)
        with (folder / "prefixes.log").open("w") as file:
            file.writelines(map(_prefix_line, sorted(event for event in _events(list(set(asked))) if event.phase >= 0)))
        output(bench.replay(database.url, folder / "prefixes.log"))
        database.settle()
        with serving(bench, database.url) as server:
            rounds = [
                (
                    _time(server, lease.ip, lease.moment, lease),
                    _time(server, f"{_prefix(lease)}9", lease.moment, lease),
                    _time(server, *block),
                )
                for lease, block in zip(asked, blocks, strict=False)
            ]
    address, prefix, port = (median_high(times) for times in zip(*rounds, strict=True))
    for name, took in (("a prefix", prefix), ("a port", port)):
        detail = f"medians {number(took * 1000)} and {number(address * 1000)} ms"
        bench.report.at_most(f"a question about {name}, against an address", took / address, 2, "times", detail)


def _prefix(lease: Lease) -> str:
    host = int(IPv4Address(lease.ip)) % 2**24
    return f"2001:db8:{host >> 8:x}:{host % 256:x}00::"


def _prefix_line(event: Event) -> str:
    lease = event.lease
    fields = f"on {lease.circuit} duration {LEASE_SECONDS} service-type - access-type - mac {lease.mac}"
    return _syslog(event, "radiusd[9]:", f"DHCPUSER {_prefix(lease)}/56 {fields}")


def _write_blocks(path: Path, leases: list[Lease], count: int, seed: int) -> list[tuple[str, int, Lease]]:
    """Each block is given 80 times. Returns some questions, each with the lease that answers it."""
    rng, slots = random.Random(seed), max(count // 80, 1)
    start, end = leases[0].start, leases[-1].start
    gap = max(slots * (end - start) // count, 3)
    holders: list[tuple[Lease, int] | None] = [None] * slots
    questions = []
    opening = "cgn1 jservices-nat: JSERVICES_NAT_PORT_BLOCK_"
    with path.open("w") as file:
        for index in range(count):
            second, slot = start + index * gap // slots, index % slots
            address, first = divmod(slot, BLOCKS_AN_ADDRESS)
            outside, first = f"198.18.{address >> 8}.{address % 256}", 1024 + first * BLOCK_PORTS
            block, stamp = f"{outside}:{first}-{first + BLOCK_PORTS - 1} {second:#x}\n", _stamp(second)
            if last := holders[slot]:
                lease, since = last
                file.write(f"{stamp} {opening}RELEASE: {lease.ip} -> {block}")
                if lease.start < since and second < lease.stop and rng.random() < 2_000 / count:
                    questions.append((f"{outside}:{first + 7}", (since + second) // 2, lease))
            lease = rng.choice(leases)
            holders[slot] = lease, second
            file.write(f"{stamp} {opening}ALLOC: {lease.ip} -> {block}")
    return questions


def _time(server: Server, value: str, second: int, lease: Lease) -> float:
    began = time.perf_counter()
    body = server.request(f"/api/v1/ip/{value}?at={second}")
    took = time.perf_counter() - began
    if lease.mac not in [found["mac"] for found in json.loads(body)["leases"]]:
        raise BenchError(f"{value} at {second} should give {lease}, and gave {body[:300]!r}")
    return took
