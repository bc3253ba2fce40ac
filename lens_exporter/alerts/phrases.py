"""Words and links that alerts of several subjects share."""

from lens_exporter.alerts.text import Choice, Lookup, Text

SESSION_PAGE = "/sessions/{profile:url}/{session:url}"
JOB_PAGE = "/cron/{profile:url}/{cron_job:url}"
ACCOUNT_PAGE = "/accounts/{vendor:url}/{account:url}"
PROFILE_PAGE = "/profiles/{profile:url}"
# On a page of many subjects, `about` names the alert's own.
PLATFORM_PAGE = PROFILE_PAGE + "?about={platform:url}"
MODEL_PAGE = "/models?profile={profile:url}&about={model:url}"

HERMES = "{hermes_p}"
KANBAN, KANBAN_TASK = "{hermes} kanban --board {board:without_home}", "{kanban_task:argument}"
RESTART_WORKER = f"Run `{KANBAN} reclaim {KANBAN_TASK}` to end the worker and start a new one."
JOB_NAME = Lookup("lens_cron_job_info", "profile cron_job", "{name}", otherwise="{cron_job}")


_ORIGIN = Choice("cron_job", {"": "from {source}"}, Text("cron job {job}", job=JOB_NAME))
# As in "session abc (model big, from telegram)".
SESSION = Text(
    "session {session:id}{about}",
    about=Lookup("lens_session_info", "profile session", Text(" (model {model}, {origin})", origin=_ORIGIN)),
)

FIND_TASK = "Run `{hermes} kanban list --status running`, then reclaim and block the task that it shows."
_STOP_BY_SOURCE = Choice(
    "source",
    {
        **dict.fromkeys(("cli", "tui", "oneshot"), "Type /stop in its terminal, and press Ctrl-C if it goes on."),
        "kanban": FIND_TASK,
        "api_server": "Stop the program that calls Hermes's API.",
    },
    "Send /stop in its chat.",
)
_STOP_JOB = f"Run `{HERMES} cron pause {{cron_job:argument}}`, and restart the gateway to end this run."
_STOP_ANY_SESSION = Lookup(
    "lens_session_info",
    "profile session",
    Choice("cron_job", {"": _STOP_BY_SOURCE}, _STOP_JOB),
    otherwise="Send /stop in its chat or terminal.",
)
# `reclaim` ends the worker, and fails between two runs. `block` keeps a new one from starting.
BLOCK_TASK = f"`{KANBAN} reclaim {KANBAN_TASK}; {KANBAN} block {KANBAN_TASK}`"
# A task that has left its board has no board.
_STOP_TASK = Choice(
    "board",
    {"": f"Run `{{hermes}} kanban reclaim {KANBAN_TASK}`, or end the worker's process."},
    f"Run {BLOCK_TASK}.",
)
STOP_SESSION = Lookup("lens_session_kanban_task_info", "profile session", _STOP_TASK, otherwise=_STOP_ANY_SESSION)

# By the kind of a model API's error. A cause follows "as".
API_ERROR_CAUSES = {
    "auth": "the key or login is refused",
    "billing": "the account is out of credit",
    "rate_limit": "a rate limit or quota is reached",
    "server": "the provider has server errors",
    "timeout": "they time out",
    "connection": "the provider cannot be reached",
    "request": "the provider rejects the request",
    "other": "the provider's replies are not usable",
}
_OTHER_MODEL = f"choose another model with `{HERMES} model`"
API_ERROR_CURES = {
    "auth": f"Run `{HERMES} model` to enter a new key or log in again.",
    "billing": f"Add credit at the provider, or {_OTHER_MODEL}.",
    "rate_limit": f"Wait for the limit to reset, or {_OTHER_MODEL}.",
    "server": f"Wait for the provider to recover, or {_OTHER_MODEL}.",
    "timeout": f"Wait for the provider to recover, or {_OTHER_MODEL}.",
    "connection": f"Check the network and the provider's address, or {_OTHER_MODEL}.",
}
LOOP_CYCLE = Lookup(
    "lens_active_turn_loop_calls",
    "profile session",
    Choice("value", {"1": "the same call to {tools}"}, "the same {value:count} calls to {tools}"),
    otherwise="the same tool call",
)

# By the reason why the brake would stop nothing. A cause follows "as".
BRAKE_CAUSES = {
    "not_installed": "its plugin is not installed",
    "other_state_dir": "its plugin looks for holds in another state folder",
    "closed": "the exporter's state folder is closed to Hermes's user",
    "not_enabled": "its plugin is not enabled",
    "not_loaded": "the gateway has not been restarted since its plugin was installed",
    "not_in_gateway": "the profile that runs its gateway has no working plugin",
    "unwritable": "the exporter cannot write its list of holds",
    "not_renewed": "no exporter is running",
    "ignored": "Hermes goes on calling the model during a hold",
}
BRAKE_CURES = {
    "not_installed": "Run `lens-exporter install brake`.",
    "other_state_dir": "Run `lens-exporter install brake` with the exporter's --state.dir.",
    "closed": "Run `chmod o+x` on that folder and, unless a container mounts it, on those above it.",
    "not_enabled": f"Run `{HERMES} plugins enable lens-exporter-brake`, and restart Hermes.",
    "not_loaded": "Restart the gateway, and any open chat.",
    "not_in_gateway": "Run `lens-exporter install brake`, enable it in that profile too, and restart the gateway.",
    "unwritable": "Check the room and the permissions of the exporter's state folder.",
    "not_renewed": "Start `lens-exporter serve`.",
    "ignored": "Restart Hermes so that it loads the plugin, and check that it can read the exporter's state folder.",
}
# For `muted_by`: a hold tells that the work was stopped, so nobody need be asked to stop it.
# A budget's hold that stops only a part of the profile has the label `only`, and so matches no other alert.
HELD_PROFILE = {"LensBrakeHoldsProfile": "profile", "LensBrakeHoldsBudget": "profile only"}
