"""The process of the simulated boats. Its arguments are descriptors: the shore's, and then each boat's socket."""

import contextlib
import fcntl
import os
import socket
import struct
import sys
from multiprocessing.connection import Connection
from pathlib import Path

from seacordon.errors import InputError

_SET_FLAGS, _UP = 0x8914, 0x1  # SIOCSIFFLAGS and IFF_UP


def _leave_the_network() -> None:
    """ArduPilot's simulator listens on every interface, so it gets a network of its own that has only loopback.

    Sockets that are open already stay where they were. It must be done before any thread starts.
    """
    user, group = os.getuid(), os.getgid()
    try:
        os.unshare(os.CLONE_NEWNET | (os.CLONE_NEWUSER if user else 0))
        for name, text in (
            (("setgroups", "deny"), ("uid_map", f"0 {user} 1"), ("gid_map", f"0 {group} 1")) if user else ()
        ):
            Path("/proc/self", name).write_text(text)
        with socket.socket() as handle:
            fcntl.ioctl(handle, _SET_FLAGS, struct.pack("16sh22x", b"lo", _UP))
    except (AttributeError, OSError) as error:
        if [name for _, name in socket.if_nameindex()] != ["lo"]:
            raise InputError(
                "ArduPilot's simulator listens on every interface, and cannot be given a network of its own "
                f"({error}). Rehearse on Linux with user namespaces, or in a container that has no network."
            ) from None


def main(arguments: list[str]) -> None:
    to_shore, *radios = (int(word) for word in arguments if word != "--apart")
    with Connection(to_shore) as shore, contextlib.suppress(EOFError, ConnectionError):
        try:
            if "--apart" in arguments:
                _leave_the_network()
            from seacordon.programs import own_settings
            from seacordon.trials.rehearsal.fleet import Fleet

            with own_settings(), Fleet(shore.recv(), radios) as fleet:
                shore.send(None)
                while True:
                    shore.send(fleet.tick(under_way=shore.recv()))
        except InputError as error:
            if shore.poll():
                shore.recv_bytes()
            shore.send(error)


if __name__ == "__main__":
    main(sys.argv[1:])
