"""Sockets and serial ports. Nothing is opened but the address that is given."""

from __future__ import annotations

import contextlib
import os
import re
import socket
from collections.abc import Iterator
from typing import Any, NamedTuple

from seacordon.errors import InputError

FORMS = "udpin:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT or serial:DEVICE:BAUD"
CONNECTING_S = 5.0
MOST_READS = 200  # at a time, so that a flood on one wire cannot hold up the boats on another
_ADDRESS = re.compile(r"(udp|udpin|udpout|tcp|serial):(.+):(\d{1,7})", re.IGNORECASE)

Peer = tuple[str, int] | None  # None on a wire that has only one


class Address(NamedTuple):
    kind: str
    where: str
    number: int  # a port or a baud rate

    @staticmethod
    def of(text: str) -> Address:
        if not (match := _ADDRESS.fullmatch(text.strip())):
            raise InputError(f"{text!r} is not an address. Write {FORMS}.")
        kind, number = match[1].lower(), int(match[3])
        if kind != "serial" and not 0 < number < 2**16:
            raise InputError(f"{text}: a port is from 1 to 65535")
        return Address("udpin" if kind == "udp" else kind, match[2], number)

    def __str__(self) -> str:
        return f"{self.kind}:{self.where}:{self.number}"


class Wire:
    """It never blocks, and never raises once it is open: a wire that fails is one that has gone quiet."""

    def __init__(self, address: Address, handle: Any) -> None:
        self.address, self._handle, self.is_open = address, handle, True
        self._listens = address.kind == "udpin"
        os.set_blocking(self.fileno(), False)

    @staticmethod
    def open(address: Address) -> Wire:
        try:
            return Wire(address, _opened(address))
        except (OSError, ValueError) as error:
            raise InputError(f"cannot open {address}: {error}") from None

    @staticmethod
    def inherited(address: Address, descriptor: int) -> Wire:
        serial = address.kind == "serial"
        return Wire(address, os.fdopen(descriptor, "r+b", 0) if serial else socket.socket(fileno=descriptor))

    def fileno(self) -> int:
        return int(self._handle.fileno())

    def read(self) -> Iterator[tuple[bytes, Peer]]:
        for _ in range(MOST_READS):
            try:
                data, peer = self._handle.recvfrom(65_536) if self._listens else (os.read(self.fileno(), 65_536), None)
            except BlockingIOError:
                return
            except OSError:
                data, peer = b"", None
            if not data:
                self.is_open = self.address.kind.startswith("udp")
                return
            yield data, peer

    def write(self, data: bytes, peer: Peer) -> None:
        with contextlib.suppress(OSError):
            if not self._listens:
                os.write(self.fileno(), data)
            elif peer is not None:
                self._handle.sendto(data, peer)

    def close(self) -> None:
        self._handle.close()


def _opened(address: Address) -> Any:
    if address.kind == "serial":
        import serial

        # With a time-out between bytes, an idle port does not read as one that has closed.
        return serial.Serial(address.where, address.number, exclusive=True, inter_byte_timeout=0)
    if address.kind == "tcp":
        stream = socket.create_connection((address.where, address.number), CONNECTING_S)
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return stream
    datagrams = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        (datagrams.bind if address.kind == "udpin" else datagrams.connect)((address.where, address.number))
    except OSError:
        datagrams.close()
        raise
    return datagrams
