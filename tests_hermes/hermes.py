"""Drive the real `hermes` as a user does: by its commands, on a terminal, and through a gateway."""

import json
import os
import pty
import subprocess
import termios
import threading
import time
from urllib.request import ProxyHandler, Request, build_opener

import yaml

from tests_hermes.model import CONTEXT_LENGTH, MAIN_MODEL, SMALL_MODEL
from tests_hermes.telegram import PEOPLE, TOKEN
from tests_hermes.waiting import DEADLINE, until

VERSION = "0.19.0"
_API_KEY = "a-made-up-key-for-the-test-gateway"


class Hermes:
    """One user's installation. What its processes print is kept in `console.txt`."""

    def __init__(self, program, user, model_url):
        self._program, self._model_url = program, model_url
        self.user, self.root, self.project = user, user / ".hermes", user / "project"
        self.root.mkdir()
        self.project.mkdir()

    def home(self, profile):
        return self.root if profile == "default" else self.root / "profiles" / profile

    def add_profile(self, profile, **settings):
        if profile != "default":
            self.run("default", "profile", "create", profile, "--no-alias")
        route = {"base_url": self._model_url, "api_key": f"key-of-{profile}"}
        helper = {"provider": "custom", "model": SMALL_MODEL, **route}
        config = {
            "model": {"provider": "custom", "default": MAIN_MODEL, "context_length": CONTEXT_LENGTH, **route},
            "delegation": {"model": SMALL_MODEL, **route},
            "auxiliary": {"title_generation": helper, "approval": helper},
            "approvals": {"mode": "smart", "timeout": DEADLINE},
            "display": {"busy_input_mode": "queue"},
            # No background review, the one call here that Hermes would not record.
            "skills": {"creation_nudge_interval": 0},
            "memory": {"nudge_interval": 0},
            # These would try to download something.
            "security": {"tirith_enabled": False, "allow_lazy_installs": False},
            **{feature: {"enabled": False} for feature in ("model_catalog", "lsp", "curator")},
        }
        (self.home(profile) / "config.yaml").write_text(yaml.safe_dump(config | settings))
        (self.home(profile) / ".update_check").write_text(json.dumps({"ts": time.time(), "behind": 0, "ver": VERSION}))

    def environment(self):
        """Nothing is inherited, so no real home, key or proxy is found."""
        return {
            "HOME": str(self.user),
            "PATH": os.defpath,
            "LANG": "C.UTF-8",
            "TERM": "xterm",
            "TZ": "UTC",
            "AWS_EC2_METADATA_DISABLED": "true",
            "HERMES_TELEGRAM_DISABLE_FALLBACK_IPS": "1",
            "PROMPT_TOOLKIT_NO_CPR": "1",
        }

    def start(self, profile, *arguments, **streams):
        with (self.user / "console.txt").open("ab") as console:
            return subprocess.Popen(
                [self._program, "-p", profile, *arguments],
                cwd=self.project,
                env=self.environment(),
                start_new_session=True,
                **{"stdin": subprocess.DEVNULL, "stdout": console, "stderr": subprocess.STDOUT} | streams,
            )

    def run(self, profile, *arguments):
        process = self.start(profile, *arguments, stdout=subprocess.PIPE)
        output = process.communicate(timeout=DEADLINE)[0].decode()
        if process.returncode:
            raise RuntimeError(f"hermes {' '.join(arguments)} failed:\n{output}")
        return output


class Chat:
    """The interactive command line, on a pseudo-terminal."""

    def __init__(self, hermes, profile):
        self._terminal, far_end = pty.openpty()
        termios.tcsetwinsize(far_end, (50, 160))
        self._process = hermes.start(profile, "chat", stdin=far_end, stdout=far_end, stderr=far_end)
        os.close(far_end)
        self._screen = bytearray()
        threading.Thread(target=self._watch, args=[hermes.user / f"screen-{profile}.txt"], daemon=True).start()
        self.wait_for("\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}")

    def wait_for(self, text):
        """Looks at what was shown since the last key."""
        until(lambda: text.encode() in self._screen, f"{text!r} on the screen")

    def press(self, keys):
        self._screen.clear()
        os.write(self._terminal, keys.encode())

    def say(self, text):
        self.press(text)
        self.wait_for(text.split()[-1])  # an Enter that arrives with the text would be taken as part of a paste
        self.press("\r")

    def quit(self):
        self.say("/quit")
        self._process.wait(DEADLINE)

    def _watch(self, path):
        with path.open("ab", buffering=0) as copy:
            try:
                while shown := os.read(self._terminal, 65_536):
                    self._screen.extend(shown)
                    copy.write(shown)
            except OSError:  # how Linux says that the other end closed
                os.close(self._terminal)


class Gateway:
    def __init__(self, hermes, profile, **variables):
        self._hermes, self._profile, self._home = hermes, profile, hermes.home(profile)
        (self._home / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
        self.start()

    def start(self):
        self.process = self._hermes.start(self._profile, "gateway", "run")
        until(self._is_running, "the gateway to start")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def state(self):
        return self._read("gateway_state.json")

    def heartbeat(self):
        return self._read("state/gateway.heartbeat")

    def _is_running(self):
        state = self.state()
        is_ours = state.get("pid") == self.heartbeat().get("pid") == self.process.pid
        return is_ours and state["gateway_state"] == "running"

    def _read(self, name):
        path = self._home / name
        return json.loads(path.read_text()) if path.exists() else {}


class ApiGateway(Gateway):
    """Its one platform is the HTTP API. Any port is free in our own network."""

    def __init__(self, hermes, profile, port):
        self._url = f"http://127.0.0.1:{port}"
        super().__init__(hermes, profile, API_SERVER_PORT=port, API_SERVER_KEY=_API_KEY)

    def call(self, path, body=None):
        headers = {"Authorization": f"Bearer {_API_KEY}", "Content-Type": "application/json"}
        request = Request(self._url + path, body and json.dumps(body).encode(), headers)
        with build_opener(ProxyHandler({})).open(request, timeout=DEADLINE) as response:
            return json.load(response)


class TelegramGateway(Gateway):
    """It sets up its profile, whose one platform is the stand-in Telegram."""

    def __init__(self, hermes, profile, telegram, prepare=lambda: None, **settings):
        """`prepare` is called once the profile is there, before the gateway starts."""
        # Without a fallback address Hermes tries to look one up. This one is reserved for examples, and never used.
        extra = {"base_url": telegram.url, "fallback_ips": ["233.252.0.1"]}
        hermes.add_profile(profile, platforms={"telegram": {"enabled": True, "extra": extra}}, **settings)
        prepare()
        people = ",".join(map(str, PEOPLE))
        super().__init__(
            hermes, profile, TELEGRAM_BOT_TOKEN=TOKEN, TELEGRAM_ALLOWED_USERS=people, TELEGRAM_HOME_CHANNEL=PEOPLE[0]
        )
