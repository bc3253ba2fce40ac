"""A Debian machine that boots its own systemd, in a container that has only loopback."""

import os
import shlex
import shutil
import subprocess

import psutil

from tests.support import ROOT, missing
from tests.support.process import eventually
from tests_platforms.parts import PIP, PYTHON_VERSION, cached, need_debian_packages, pins, run

USER, UID = "hermes", 1000
_RELEASE = "bookworm"
_PACKAGES = "systemd,dbus,dbus-user-session,libpam-systemd,polkitd,sudo,procps,curl,python3,python3-venv"


def make_image(folder, wheel):
    """A machine's files, with a user who has sudo and has installed the wheel in ~/venv."""
    if os.geteuid() != 0:
        missing("only root can boot a container")
    need_debian_packages(mmdebstrap="mmdebstrap", systemd_container="systemd-nspawn")
    run("cp", "--archive", cached("debian", (_RELEASE, _PACKAGES), _fetch_debian), folder)
    wheels = shutil.copytree(cached("linux-wheels", pins("requirements.txt"), _fetch_wheels), folder / "opt/wheels")
    shutil.copy(wheel, wheels)
    (folder / "etc/sudoers.d" / USER).write_text(f"{USER} ALL=(ALL) NOPASSWD: ALL\n")
    with Machine(folder) as machine:
        machine.as_root(f"useradd --create-home --uid {UID} {USER}")
        machine.as_user(
            "python3 -m venv venv && venv/bin/pip install --no-index --find-links /opt/wheels lens-exporter"
        )
        machine.as_root(f"ln -s /home/{USER}/venv/bin/lens-exporter /usr/local/bin/")
    return folder


class Machine:
    """Runs while it is entered. `root` and `home` are its / and its user's ~, as seen from outside."""

    def __init__(self, root):
        self.root, self.home = root, root / "home" / USER
        self._console = root.with_name(f"{root.name}.console")

    def __enter__(self):
        self.boot()
        return self

    def __exit__(self, *_):
        self.power_off()

    def boot(self):
        options = "--boot", "--private-network", "--register=no", "--keep-unit", "--console=pipe"
        with self._console.open("ab") as console:
            streams = {"stdin": subprocess.DEVNULL, "stdout": console, "stderr": console}
            self._nspawn = subprocess.Popen(["systemd-nspawn", *options, "--directory", self.root], **streams)
        try:
            self._init = eventually(self._find_init, self._console.read_text)
            eventually(self._has_booted, self._console.read_text)
        except BaseException:
            self.power_off()
            raise

    def power_off(self):
        self._nspawn.terminate()  # which asks its systemd for an orderly shutdown
        self._nspawn.wait()

    def as_root(self, script):
        """The output of a shell script, which must succeed."""
        return run(*self._enter(), "sh", "-ec", script, env={"PATH": "/usr/sbin:/usr/bin"})

    def as_user(self, script):
        """Likewise, in a login session of its own, which starts the user's service manager."""
        login = f"--uid={USER} --property=PAMName=login --working-directory=/home/{USER}"
        # systemd would expand a $ itself.
        return self.as_root(
            f"systemd-run --quiet --wait --pipe {login} sh -ec {shlex.quote(script.replace('$', '$$'))}"
        )

    def give_to_user(self, path):
        run("chown", "--recursive", f"{UID}:{UID}", path)

    def _enter(self):
        return shutil.which("nsenter"), "--all", f"--target={self._init.pid}"

    def _find_init(self):
        assert self._nspawn.poll() is None, self._console.read_text()
        try:
            return next(
                (each for each in psutil.Process(self._nspawn.pid).children() if each.name() == "systemd"), None
            )
        except psutil.NoSuchProcess:  # a helper of nspawn has just ended
            return None

    def _has_booted(self):
        state = subprocess.run([*self._enter(), "systemctl", "is-system-running"], capture_output=True, text=True)
        return state.stdout.strip() in ("running", "degraded")


def _fetch_debian(folder):
    run("mmdebstrap", "--variant=minbase", f"--include={_PACKAGES}", _RELEASE, folder)


def _fetch_wheels(folder):
    options = f"--python-version={PYTHON_VERSION}", "--only-binary=:all:", "--no-deps"
    run(*PIP, "download", *options, "--dest", folder, "--requirement", ROOT / "requirements.txt")
