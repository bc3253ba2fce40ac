"""Windows's own Python under Wine, with the exporter's wheel installed."""

import os
import subprocess

from packaging.requirements import Requirement

from tests.support import ROOT, program
from tests_platforms.parts import PIP, PYTHON_VERSION, cached, need_debian_packages, pins, run

_TEST_TOOLS = {"colorama", "iniconfig", "packaging", "pluggy", "pytest"}
_WINDOWS = {"sys_platform": "win32", "os_name": "nt", "platform_system": "Windows", "python_version": PYTHON_VERSION}
_PIP_FOR_WINDOWS = "--platform=win_amd64", f"--python-version={PYTHON_VERSION}", "--only-binary=:all:", "--no-deps"

# Wheels that are built in Rust need this function of bcryptprimitives.dll, which Wine 8 lacks.
_RANDOM_BYTES_SOURCE = """
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return SystemFunction036(data, size); }
"""
_COMPILER = "x86_64-w64-mingw32-gcc"


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


class Wine:
    def __init__(self, folder, wheel):
        need_debian_packages(wine="wine", wine64="wineserver", gcc_mingw_w64_x86_64_win32=_COMPILER)
        python = cached("windows-python", PYTHON_VERSION, _fetch_python)
        libraries = cached("windows-libraries", _requirements(), _fetch_libraries)
        prefix = cached("wine-prefix", (run("wine", "--version"), _RANDOM_BYTES_SOURCE), _make_prefix)
        run(*PIP, "install", *_PIP_FOR_WINDOWS, "--target", folder, wheel)
        self.python = python / "python.exe"
        self._environment = _environment(prefix) | {
            "PYTHONPATH": ";".join(map(windows_path, [folder, libraries, ROOT])),
            "PYTHONSAFEPATH": "1",  # so that the wheel's code runs, and not the checkout's
            "WINEPATH": windows_path(python / "Library" / "bin"),
        }

    def run_python(self, *arguments):
        """Python starts under Wine only if all three of its streams are pipes, as they are here."""
        return run("wine", self.python, *arguments, env=self._environment, cwd=ROOT)

    def close(self):
        """Ends what still runs in this prefix."""
        subprocess.run(["wineserver", "--kill"], env=self._environment, check=False)


def _environment(prefix):
    settings = {"WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mscoree,mshtml=", "LC_ALL": "C.UTF-8"}
    return {"WINEPREFIX": str(prefix), "PATH": os.environ["PATH"], "HOME": str(prefix.parent), **settings}


def _requirements():
    """pip would judge the markers by this system, and not by the one that it installs for."""
    tools = [each for each in map(Requirement, pins("requirements-dev.txt")) if each.name in _TEST_TOOLS]
    wanted = [*map(Requirement, pins("requirements.txt")), *tools]
    return [f"{each.name}{each.specifier}" for each in wanted if not each.marker or each.marker.evaluate(_WINDOWS)]


def _fetch_python(folder):
    options = "--yes", "--quiet", "--platform=win-64", "--channel=conda-forge"
    run(program("micromamba"), "create", *options, "--prefix", folder, f"python={PYTHON_VERSION}")


def _fetch_libraries(folder):
    run(*PIP, "install", *_PIP_FOR_WINDOWS, "--target", folder, *_requirements())


def _make_prefix(folder):
    folder.mkdir()
    # The services that it starts outlive it, and would hold a pipe open.
    subprocess.run(["wineboot", "--init"], env=_environment(folder), stderr=subprocess.DEVNULL, check=True)
    run("wineserver", "--wait", env=_environment(folder))
    library = folder / "drive_c/windows/system32/bcryptprimitives.dll"
    if not library.exists():
        run(_COMPILER, "-shared", "-o", library, "-x", "c", "-", "-ladvapi32", input=_RANDOM_BYTES_SOURCE)
