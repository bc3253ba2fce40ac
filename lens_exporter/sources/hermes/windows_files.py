"""Open a file on Windows so that its owner can still rename or delete it, which Python's own `open` forbids."""

import ctypes
import msvcrt
import os
import sys
from ctypes import wintypes

assert sys.platform == "win32"  # which makes mypy skip the rest elsewhere

_GENERIC_READ = 0x80000000
_SHARE_READ_WRITE_AND_DELETE = 0x7
_OPEN_EXISTING = 3
_INVALID_HANDLE = wintypes.HANDLE(-1).value

# Python 3.11's `_winapi.CreateFile` would garble a path that is not ASCII.
_create_file = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
_create_file.restype = wintypes.HANDLE
_create_file.argtypes = [
    wintypes.LPCWSTR,  # path
    wintypes.DWORD,  # access
    wintypes.DWORD,  # sharing
    wintypes.LPVOID,  # security
    wintypes.DWORD,  # creation
    wintypes.DWORD,  # flags
    wintypes.HANDLE,  # template
]


def open_for_reading(path: str, _flags: int) -> int:
    """An `opener` for `open`. Its errors have a `winerror`, which tells a locked file from a forbidden one."""
    handle = _create_file(path, _GENERIC_READ, _SHARE_READ_WRITE_AND_DELETE, None, _OPEN_EXISTING, 0, None)
    if handle == _INVALID_HANDLE:
        raise ctypes.WinError(ctypes.get_last_error())
    return msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT)
