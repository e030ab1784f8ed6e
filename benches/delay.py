"""A proxy that puts a server on loopback 1 ms away: `python -m benches.delay PORT SERVER-PORT`.

Requests are delayed without being slowed: many can be on their way at once, as on a network.
It uses threads because asyncio's timers are no finer than the delay itself.
"""

import socket
import sys
import time
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread

DELAY_SECONDS = 0.001
BLOCK = 1 << 18

InTransit = SimpleQueue[tuple[float, bytes]]


def receive(client: socket.socket, in_transit: InTransit) -> None:
    with suppress(ConnectionError):
        while data := client.recv(BLOCK):
            in_transit.put((time.perf_counter() + DELAY_SECONDS, data))
    in_transit.put((0, b""))


def deliver(in_transit: InTransit, server: socket.socket) -> None:
    with suppress(OSError):
        for due, data in iter(in_transit.get, (0, b"")):
            if (wait := due - time.perf_counter()) > 0:
                time.sleep(wait)
            server.sendall(data)
        server.shutdown(socket.SHUT_WR)


def relay(client: socket.socket, server_port: int) -> None:
    with client, socket.create_connection(("127.0.0.1", server_port)) as server, suppress(ConnectionError):
        for side in (client, server):
            side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        in_transit = InTransit()
        Thread(target=receive, args=(client, in_transit)).start()
        Thread(target=deliver, args=(in_transit, server)).start()
        while data := server.recv(BLOCK):
            client.sendall(data)


def main() -> None:
    port, server_port = map(int, sys.argv[1:])
    with socket.create_server(("127.0.0.1", port)) as listener:
        while True:
            Thread(target=relay, args=(listener.accept()[0], server_port)).start()


if __name__ == "__main__":
    main()
