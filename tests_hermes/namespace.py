"""A network with loopback alone, so that Hermes reaches nothing, and process ids of its own, so that none is left."""

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys

_UNSHARE = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
_GET_FLAGS, _SET_FLAGS, _UP = 0x8913, 0x8914, 0x1
_REQUEST = struct.Struct("16sH22x")


def unshare_command():
    """None where neither privilege nor a user namespace will do."""
    if shutil.which("unshare"):
        for command in (_UNSHARE, [*_UNSHARE, "--map-root-user"]):
            if subprocess.run([*command, "true"], capture_output=True).returncode == 0:
                return command
    return None


def _interface(operation, name, flags=0):
    with socket.socket() as handle:
        return _REQUEST.unpack(fcntl.ioctl(handle, operation, _REQUEST.pack(name.encode(), flags)))[1]


def is_isolated():
    """Some kernels put tunnel devices in every namespace, but leave them down."""
    return [name for _, name in socket.if_nameindex() if _interface(_GET_FLAGS, name) & _UP] == ["lo"]


def _run_as_init(command):
    """Process 1 must reap orphans, or Hermes would take the dead for living."""
    _interface(_SET_FLAGS, "lo", _UP)
    child = os.posix_spawn(command[0], command, os.environ)
    while (ended := os.wait())[0] != child:
        pass
    return os.waitstatus_to_exitcode(ended[1])


if __name__ == "__main__":
    sys.exit(_run_as_init(sys.argv[1:]))
