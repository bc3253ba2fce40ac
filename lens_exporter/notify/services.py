"""All that is known of apprise: how to give it plain text, and how to keep its URLs out of the log."""

import html
import logging
import os
import re
import threading
from http import HTTPStatus

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType, OverflowMode
from apprise.conversion import convert_between

from lens_exporter.alerts.alert import Severity
from lens_exporter.common.errors import ExporterError
from lens_exporter.notify.addresses import BadUrl
from lens_exporter.notify.message import Text
from lens_exporter.sources.hermes.secret import Secret

# A receiver that takes a message and answers too late gets it twice, and apprise's own limit is 4 seconds.
ANSWER_SECONDS = 15
_TYPES = {Severity.CRITICAL: NotifyType.FAILURE, Severity.WARNING: NotifyType.WARNING, Severity.INFO: NotifyType.INFO}
# They render Markdown even in what apprise hands them as plain text.
_ALWAYS_MARKDOWN = {"Discord", "Guilded", "Mattermost", "Zulip", "Revolt"}
_MARKDOWN_SIGN = re.compile(r"[\\`*_~|\[\]<>#]")
_MENTION = re.compile(r"@(?=\S)|<(?=[!#]|at\b|users/)", re.IGNORECASE)
_NTFY_BYTES = 4_096  # apprise allows more, which ntfy turns into an attachment
_ROOM_FOR_MARKUP = 20  # that apprise puts around the title, where it joins it to the body
# With no images, a phone fetches nothing from apprise's site. With no storage path, apprise writes no file.
_ASSET = AppriseAsset(
    app_id="lens-exporter",
    app_desc="lens-exporter",
    image_url_mask="",
    image_url_logo="",
    pgp_autogen=False,
    pem_autogen=False,
    interpret_emojis=False,
)


class NotSent(ExporterError):
    """Its message says why, in our own words."""


class _Complaints(logging.Handler):
    """What apprise logs during one thread's attempt. It may quote a URL, so only a status code is taken from it."""

    def __init__(self) -> None:
        super().__init__()
        self.of_thread = threading.local()

    def emit(self, record: logging.LogRecord) -> None:
        getattr(self.of_thread, "lines", []).append(record.getMessage())


_COMPLAINTS = _Complaints()
for _library in ("apprise", "urllib3", "requests_oauthlib", "oauthlib"):
    logging.getLogger(_library).propagate = False
    logging.getLogger(_library).setLevel(logging.WARNING)
    logging.getLogger(_library).addHandler(_COMPLAINTS)

# As for the vendors. apprise's HTTP library knows this setting only by a name of its own.
if _certificates := os.environ.get("SSL_CERT_FILE"):
    os.environ.setdefault("REQUESTS_CA_BUNDLE", _certificates)


class Service:
    def __init__(self, url: Secret) -> None:
        try:
            plugin = Apprise.instantiate(url.reveal(), asset=_ASSET)
        except Exception:
            plugin = None
        if plugin is None:
            raise BadUrl("apprise does not know this kind of URL, or a part of it is missing or wrong")
        self.name = str(plugin.service_name)
        # With no chat, apprise would look for one in the bot's updates, and so take messages away from Hermes.
        if self.name == "Telegram" and not getattr(plugin, "targets", None):
            raise BadUrl("it names no chat; write tgram://TOKEN/CHAT")
        plugin.socket_read_timeout = max(plugin.socket_read_timeout, ANSWER_SECONDS)
        self._plugin, self._format = plugin, plugin.resolve_format(NotifyFormat.TEXT)
        # apprise's last step for Telegram turns escaped tags back into real ones, so that HTML is written here.
        self._is_own_html = self.name == "Telegram" and self._format == NotifyFormat.HTML
        if self._is_own_html:
            plugin.dialect_convert = lambda body, *_, **__: body  # type: ignore[method-assign]

    def fits(self, text: Text) -> bool:
        """Counted in bytes and with its markup, which is never less than any receiver counts."""
        title, body, written_in = self._written(text)
        written = convert_between(written_in, self._format, f"{title}\n{body}")
        most = _NTFY_BYTES if self.name == "ntfy" else self._plugin.body_maxlen
        return bool(len(written.encode()) + _ROOM_FOR_MARKUP <= most)

    def send(self, text: Text) -> None:
        title, body, written_in = self._written(self._shortened(text))
        _COMPLAINTS.of_thread.lines = complaints = list[str]()
        try:
            is_sent = self._plugin.notify(
                body=body,
                title=title,
                notify_type=NotifyType.SUCCESS if text.is_good_news else _TYPES[text.severity],
                body_format=written_in,
                overflow=OverflowMode.TRUNCATE,
            )
        except Exception as error:
            raise NotSent(f"apprise failed with {type(error).__name__}") from None
        if not is_sent:
            raise NotSent(_reason(" ".join(complaints)))

    def _written(self, text: Text) -> tuple[str, str, NotifyFormat]:
        """The title, the body, and their format."""
        lines = ["".join(each if each.isprintable() else " " for each in line) for line in text.lines]
        body = _MENTION.sub("\\g<0>\N{ZERO WIDTH SPACE}", "\n".join(lines))
        if self.name in _ALWAYS_MARKDOWN and self._format == NotifyFormat.TEXT:
            body = _MARKDOWN_SIGN.sub(r"\\\g<0>", body)
        if text.link:
            body += f"\n{text.link}"
        if self._is_own_html:
            return "", f"<b>{html.escape(text.title)}</b>\n{html.escape(body, quote=False)}", NotifyFormat.HTML
        return text.title, body, NotifyFormat.TEXT

    def _shortened(self, text: Text) -> Text:
        """The link goes first, then lines from the end, and then the end of the first line."""
        while not self.fits(text):
            if text.link:
                text = text._replace(link="")
            elif len(text.lines) > 1:
                text = text._replace(lines=text.lines[:-1])
            elif len(line := text.lines[0]) > 40:
                text = text._replace(lines=[f"{line[: len(line) * 9 // 10 - 3]}..."])
            else:
                break
        return text


def refusal(code: int) -> str:
    phrase = next((f" ({each.phrase})" for each in HTTPStatus if each == code), "")
    return f"it answered HTTP {code}{phrase}"


def _reason(complaints: str) -> str:
    if status := re.search(r"error=([1-5][0-9][0-9])\b", complaints):
        return refusal(int(status[1]))
    if "connection error" in complaints.lower():
        return "it cannot be reached, or did not answer in time"
    return "it did not take the message"
