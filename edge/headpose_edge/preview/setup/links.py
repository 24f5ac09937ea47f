"""Telling the installer where the page is."""

import fcntl
import ipaddress
import socket
import struct
import sys
from contextlib import suppress

_SIOCGIFADDR = 0x8915


class Links:
    def __init__(self, host: str, port: int) -> None:
        address = ipaddress.ip_address(host)
        self._is_local = address.is_loopback
        self._hosts = _own_addresses() if address.is_unspecified else [host]
        self._port = port

    def print_first(self, token: str) -> None:
        print("Open this link. It works once:\n")
        self._print(token)
        if not self._is_local:
            print("The page is not encrypted, so use a network that you trust.")
            return
        print(
            f"From a laptop, first run: ssh -L {self._port}:{self._hosts[0]}:{self._port} "
            f"USER@{socket.gethostname()}\n"
            "For a phone on this device's network, start again with --listen 0.0.0.0"
        )

    def print_next(self, token: str, used_by: str) -> None:
        print(f"\nThe page was opened from {used_by}. For another browser:\n")
        self._print(token)

    def _print(self, token: str) -> None:
        # After a #, the token stays out of requests, and so out of any proxy's log.
        hosts = [f"[{host}]" if ":" in host else host for host in self._hosts]
        links = [f"http://{host}:{self._port}/#{token}" for host in hosts]
        if not self._is_local and sys.stdout.isatty():
            import segno

            segno.make(links[0], micro=False).terminal(compact=True, border=2)
        print(*(f"    {link}\n" for link in links), sep="", flush=True)


def _own_addresses() -> list[str]:
    """Each interface's IPv4 address, a wireless one's first, as a phone will use that."""
    addresses = []
    with socket.socket() as probe:
        for _, name in sorted(socket.if_nameindex(), key=lambda each: each[1][0] != "w"):
            with suppress(OSError):  # it has none, or this is not Linux
                answer = fcntl.ioctl(probe, _SIOCGIFADDR, struct.pack("256s", name.encode()))
                addresses.append(socket.inet_ntoa(answer[20:24]))
    return [each for each in addresses if not each.startswith("127.")] or [socket.gethostname()]
