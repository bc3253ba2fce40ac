"""Windows's calls that disturb a writer less than Python's `open` and `stat` do."""

import ctypes
import msvcrt
import os
import stat
import sys
from ctypes import wintypes
from pathlib import Path

assert sys.platform == "win32"  # which makes mypy skip the rest elsewhere

_GENERIC_READ = 0x80000000
_SHARE_READ_WRITE_AND_DELETE = 0x7
_OPEN_EXISTING = 3
_INVALID_HANDLE = wintypes.HANDLE(-1).value
_STANDARD_ATTRIBUTES = 0
_TICKS_A_SECOND, _TICKS_BEFORE_1970 = 10_000_000, 116_444_736_000_000_000


class _Attributes(ctypes.Structure):
    """WIN32_FILE_ATTRIBUTE_DATA."""

    _fields_ = (
        ("flags", wintypes.DWORD),
        ("created", wintypes.FILETIME),
        ("accessed", wintypes.FILETIME),
        ("modified", wintypes.FILETIME),
        ("size_high", wintypes.DWORD),
        ("size_low", wintypes.DWORD),
    )


_kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
_get_attributes = _kernel32.GetFileAttributesExW
_get_attributes.argtypes = [wintypes.LPCWSTR, ctypes.c_int, ctypes.POINTER(_Attributes)]

# Python 3.11's `_winapi.CreateFile` would garble a path that is not ASCII.
_create_file = _kernel32.CreateFileW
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


def open_for_reading(path: Path | str) -> int:
    """A descriptor that lets others rename or delete the file. An error's `winerror` tells locked from forbidden."""
    handle = _create_file(str(path), _GENERIC_READ, _SHARE_READ_WRITE_AND_DELETE, None, _OPEN_EXISTING, 0, None)
    if handle == _INVALID_HANDLE:
        raise ctypes.WinError(ctypes.get_last_error())
    return msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_BINARY | os.O_NOINHERIT)


def stat_without_opening(path: Path | str) -> os.stat_result:
    """Only the type, size and time of modification. `os.stat` opens the file, which keeps it from being replaced."""
    found = _Attributes()
    if not _get_attributes(str(path), _STANDARD_ATTRIBUTES, found):
        raise ctypes.WinError(ctypes.get_last_error())
    if found.flags & (stat.FILE_ATTRIBUTE_REPARSE_POINT | stat.FILE_ATTRIBUTE_DIRECTORY):  # a link must be followed
        return Path(path).stat()
    size = found.size_high << 32 | found.size_low
    ticks = found.modified.dwHighDateTime << 32 | found.modified.dwLowDateTime
    modified = (ticks - _TICKS_BEFORE_1970) / _TICKS_A_SECOND
    return os.stat_result((stat.S_IFREG, 0, 0, 0, 0, 0, size, 0, modified, 0))
