"""Refuses to look up or connect to anything but loopback. Python loads this in each program that a test starts.

It also gives those programs a roomy disk, whatever this machine has.
"""

import ipaddress
import os
import shutil
import sys
from types import SimpleNamespace

RECORD = "LENS_TESTS_REFUSED_HOSTS"  # names the file that lists them; the guard is off while it is unset


def _is_local(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host in (None, "", "localhost")
    return address.is_loopback or address.is_unspecified


def _audit(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if (record := os.environ.get(RECORD)) and not _is_local(host):
        with open(record, "a") as file:  # noqa: PTH123
            print(host, file=file)
        raise PermissionError(f"a test may not contact {host}")


def _disk_usage(path, measure=shutil.disk_usage):
    """A tiny disk is one that the test made, to fill it."""
    real = measure(path)
    return real if real.total < 10**9 else SimpleNamespace(total=500 * 10**9, free=200 * 10**9)


sys.addaudithook(_audit)
if __name__ == "sitecustomize":
    shutil.disk_usage = _disk_usage
