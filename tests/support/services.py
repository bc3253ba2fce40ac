"""A stand-in for a gateway in a container, whose process cannot be seen, with its platforms and its cron scheduler."""

import json
from datetime import UTC, datetime

from tests.support import MINUTE

UNSEEN_PID = 2**22 + 1


def iso(at):
    return datetime.fromtimestamp(at, UTC).isoformat()


class Services:
    def __init__(self, hermes, platforms=None):
        self.hermes, self.home, self.clock = hermes, hermes.home, hermes.clock
        self.platforms = platforms or {"telegram": "connected"}
        self.jobs = {}

    def add_job(self, job_id, name, minutes):
        schedule = {"kind": "interval", "minutes": minutes}
        due = iso(self.clock.now + minutes * MINUTE)
        self.jobs[job_id] = {"id": job_id, "name": name, "enabled": True, "schedule": schedule, "next_run_at": due}
        self.jobs[job_id]["prompt"] = "Write the report."

    def beat(self):
        """Writes what a live gateway and its scheduler keep fresh. It runs no job."""
        now = self.clock.now
        process = {"pid": UNSEEN_PID, "start_time": None, "updated_at": iso(now)}
        platforms = {name: {"state": state, "updated_at": iso(now)} for name, state in self.platforms.items()}
        self.write("gateway_state.json", {**process, "gateway_state": "running", "platforms": platforms})
        self.write("state/gateway.heartbeat", process)
        self.write("cron/jobs.json", {"jobs": [*self.jobs.values()]})
        self.write("cron/ticker_heartbeat", now)
        self.write("cron/ticker_last_success", now)

    def write(self, name, content):
        path = self.home / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(content))
        self.hermes.touch(path)
