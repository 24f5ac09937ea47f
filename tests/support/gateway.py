"""A relay on loopback that makes a real Mosquitto behave as some hosted or old brokers do."""

import socket
import threading
import time
from collections import deque
from contextlib import suppress

CONNECT, PUBLISH = 1, 3


def read_packet(stream):
    header, length, shift = stream.read(1), 0, 0
    while byte := stream.read(1):
        header += byte
        length |= (byte[0] & 127) << shift
        shift += 7
        if byte[0] < 128:
            return header, stream.read(length)
    return None


class Gateway:
    """Past `rate` messages in a second, it ignores a connection's messages but answers its pings.

    It meets the next `ignore_5` offers of MQTT 5 with silence.
    """

    def __init__(self, broker, rate=None, ignore_5=0):
        self.rate, self.ignore_5 = rate, ignore_5
        self.offers = []  # the version of each connection
        self._broker = broker
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"mqtt://127.0.0.1:{self._listener.getsockname()[1]}"
        self._spawn(self._accept)

    def _spawn(self, work, *arguments):
        def quietly():
            with suppress(OSError):
                work(*arguments)

        threading.Thread(target=quietly, daemon=True).start()

    def _accept(self):
        while True:
            self._spawn(self._relay, self._listener.accept()[0])

    def _relay(self, client):
        address, recent, deaf = ("127.0.0.1", self._broker.port), deque(), False
        with client, client.makefile("rb") as stream, socket.create_connection(address) as broker:
            for end in (client, broker):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._spawn(self._relay_answers, broker, client)
            try:
                while packet := read_packet(stream):
                    header, body = packet
                    kind, now = header[0] >> 4, time.monotonic()
                    if kind == CONNECT:
                        self.offers.append(body[6])
                        if body[6] == 5 and self.ignore_5:
                            self.ignore_5 -= 1
                            continue
                    if kind == PUBLISH and self.rate:
                        recent = deque([*(at for at in recent if at > now - 1), now])
                        if deaf := deaf or len(recent) > self.rate:
                            continue
                    broker.sendall(header + body)
            finally:
                broker.shutdown(socket.SHUT_RDWR)

    def _relay_answers(self, broker, client):
        try:
            while data := broker.recv(65536):
                client.sendall(data)
        finally:
            client.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
