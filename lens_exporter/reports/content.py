"""All recorded text in a report comes through here. While content is off, none is read from Hermes."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from lens_exporter.common.errors import SourceError
from lens_exporter.common.right_of_way import give_way
from lens_exporter.judge.telling_line import telling_line
from lens_exporter.ledger.sessions import Session
from lens_exporter.ledger.traces import TracedCall, TracedTurn
from lens_exporter.model.messages import Prompt, Reply, ToolRequest, ToolResult
from lens_exporter.model.names import SUBAGENT
from lens_exporter.model.profiles import DEFAULT_PROFILE
from lens_exporter.model.turns import Origin
from lens_exporter.reports.excerpts import excerpt, legible
from lens_exporter.sources.hermes import kanban
from lens_exporter.sources.hermes.content import Place, Said, find_mentions, read_messages, read_senders, read_titles
from lens_exporter.sources.hermes.cron_errors import read_error_texts
from lens_exporter.sources.hermes.home import store_path
from lens_exporter.sources.hermes.senders import SenderNames

T = TypeVar("T")

TITLE_CHARS, LINE_CHARS, TEXT_CHARS = 120, 300, 2_000
_WHOLE = 2**20
CRON_TOOLS = ("cronjob", "cronjob_manage")  # their arguments and results quote cron prompts
_PATH = re.compile(r"^(?:path|file_path|file|filename): (.+)$|\*\*\* (?:Add|Update|Delete) File: (.+)$", re.M)


class CallText(NamedTuple):
    arguments: str | None = None
    result: str | None = None
    error: str | None = None  # the line of the result that says what went wrong


class ReplyText(NamedTuple):
    text: str | None = None
    reasoning: str | None = None


class Content:
    def __init__(self, homes: Mapping[str, Path], *, is_on: bool) -> None:
        self._homes, self.is_on = homes, is_on
        self._unreadable: set[str] = set()

    @property
    def problems(self) -> list[str]:
        return [f"The store of {name} could not be read, so some text is missing." for name in sorted(self._unreadable)]

    def titles(self, sessions: Iterable[Session]) -> dict[int, str]:
        """By session. Cron runs are left out, as Hermes may have made their titles from the prompt."""
        titles: dict[int, str] = {}
        for profile, group in _by_profile((each for each in sessions if not _is_cron(each)), lambda each: each).items():
            with self._store(profile) as path:
                texts = read_titles(path, [each.key for each in group]) if path and self.is_on else ()
                titles |= {each.id: excerpt(text, TITLE_CHARS) for each, text in zip(group, texts, strict=False)}
        return {session: title for session, title in titles.items() if title}

    def task_titles(self, boards: Iterable[str], tasks: Collection[str]) -> dict[str, str]:
        titles: dict[str, str] = {}
        for board in boards if tasks and self.is_on else ():
            home_name, _, own_name = board.rpartition(".")
            with suppress(SourceError):  # the boards' own collector reports that
                titles |= kanban.read_titles(
                    kanban.board_path(self._homes[home_name or DEFAULT_PROFILE], own_name), tasks
                )
        return {task: excerpt(title, TITLE_CHARS) for task, title in titles.items() if title}

    def senders(self, sessions: Iterable[Session]) -> dict[int, SenderNames]:
        """By session, who it is with."""
        found: dict[int, SenderNames] = {}
        for profile, group in _by_profile(sessions, lambda each: each).items():
            with self._store(profile) as path:
                senders = read_senders(path, [each.key for each in group]) if path and self.is_on else ()
                for session, sender in zip(group, senders, strict=False):
                    if sender:
                        found[session.id] = sender._replace(
                            user_name=_one_line(sender.user_name), chat_name=_one_line(sender.chat_name)
                        )
        return found

    def prompts(self, chain: Sequence[Session], turns: Sequence[TracedTurn], most: int) -> list[str | None]:
        """What a person, or a delegating agent, asked."""
        ids = {each.key.hermes_id for each in chain}
        is_hidden = any(map(_is_cron, chain))
        found = self._read([(chain[0], Place(turn.message, ids, latest=turn.at)) for turn in turns])
        return [excerpt(said.text, most) if said and _is_asked(said) and not is_hidden else None for said in found]

    def replies(self, chain: Sequence[Session], places: Sequence[tuple[int, float, float]]) -> list[ReplyText]:
        """Each place is a message's id, with the earliest and the latest time that it can have."""
        ids = {each.key.hermes_id for each in chain}
        return [
            ReplyText(excerpt(said.text, TEXT_CHARS) or None, excerpt(said.reasoning, TEXT_CHARS) or None)
            if said and isinstance(said.message, Reply)
            else ReplyText()
            for said in self._read([(chain[0], Place(message, ids, *times)) for message, *times in places])
        ]

    def calls(self, calls: Sequence[tuple[Session, TracedCall]], most: int = TEXT_CHARS) -> list[CallText]:
        asked = self._read([_place(session, call.asked_in, call.asked_at) for session, call in calls])
        answered = self._read([_place(session, call.message, call.at) for session, call in calls])
        return [
            CallText() if call.tool in CRON_TOOLS else _call_text(call, request, result, most)
            for (_, call), request, result in zip(calls, asked, answered, strict=True)
        ]

    def paths(self, calls: Sequence[tuple[Session, TracedCall]]) -> Iterator[tuple[TracedCall, str]]:
        """Each call, with each file that it asked about."""
        asked = self._read([_place(session, call.asked_in, call.asked_at) for session, call in calls])
        answered = self._read([_place(session, call.message, call.at) for session, call in calls])
        for (_, call), said, answer in zip(calls, asked, answered, strict=True):
            for match in _PATH.finditer(_arguments(call, said, answer)):
                yield call, excerpt(match[1] or match[2], LINE_CHARS)

    def skills(self, asked: Sequence[tuple[Session, int, float]]) -> Counter[tuple[str, str]]:
        """Calls by skill and tool. These names are labels too, so they are read even while content is off."""
        found = self._read([_place(*each) for each in asked], is_text=False)
        return Counter((skill, each.tools[0]) for said in found for each in _requests(said) for skill in each.skills)

    def cron_errors(self, profile: str, job: str, finish_times: Collection[float]) -> dict[float, str]:
        """The errors that Hermes still has of the job's runs that finished at these times."""
        with self._store(profile) as path:
            if path and self.is_on and finish_times:
                texts = read_error_texts(self._homes[profile], job)
                return {at: excerpt(texts[at], LINE_CHARS) for at in finish_times if at in texts}
        return {}

    def mentioning(self, sessions: Sequence[Session], words: str) -> set[int]:
        """Only what a page could show is matched, so that a search cannot be used to guess at the rest."""
        wanted = words.casefold()
        found = {session for session, title in self.titles(sessions).items() if wanted in title.casefold()}
        for profile, group in _by_profile(
            (each for each in sessions if each.id not in found), lambda each: each
        ).items():
            with self._store(profile) as path:
                hits = find_mentions(path, [each.key.hermes_id for each in group], words) if path else {}
                tried = 0
                while group := [s for s in group if s.id not in found and len(hits.get(s.key.hermes_id, ())) > tried]:
                    # The first hit usually settles it, so read one, then two, then four.
                    start, tried = tried, 2 * tried + 1
                    places = [(each, place) for each in group for place in hits[each.key.hermes_id][start:tried]]
                    for (session, _), said in zip(places, self._read(places), strict=True):
                        give_way()
                        if said and session.id not in found and wanted in _searchable(session, said).casefold():
                            found.add(session.id)
        return found

    def _read(self, places: Sequence[tuple[Session, Place]], *, is_text: bool = True) -> list[Said | None]:
        found: dict[int, Said | None] = {}
        for profile, group in _by_profile(range(len(places)), lambda position: places[position][0]).items():
            with self._store(profile) as path:
                if path and (self.is_on or not is_text):
                    found |= zip(group, read_messages(path, [places[each][1] for each in group]), strict=True)
        return [found.get(position) for position in range(len(places))]

    @contextmanager
    def _store(self, profile: str) -> Iterator[Path | None]:
        try:
            yield store_path(self._homes[profile]) if profile in self._homes.keys() - self._unreadable else None
        except SourceError:
            self._unreadable.add(profile)


def _by_profile(items: Iterable[T], session_of: Callable[[T], Session]) -> dict[str, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[session_of(item).profile].append(item)
    return groups


def _one_line(name: str) -> str:
    return excerpt(" ".join(name.split()), TITLE_CHARS)


def _place(session: Session, message: int, at: float) -> tuple[Session, Place]:
    return session, Place(message, [session.key.hermes_id], at, at)


def _is_cron(session: Session) -> bool:
    return session.source == "cron" or (session.cron_job is not None and session.source != SUBAGENT)


def _is_asked(said: Said) -> bool:
    return isinstance(said.message, Prompt) and said.message.starts is Origin.HUMAN


def _requests(said: Said | None) -> Collection[ToolRequest]:
    return said.message.requests if said and isinstance(said.message, Reply) else ()


def _result(answered: Said | None) -> ToolResult | None:
    return answered.message if answered and isinstance(answered.message, ToolResult) else None


def _arguments(call: TracedCall, asked: Said | None, answered: Said | None) -> str:
    """One reply can ask for several calls. The result's id tells which of them this is."""
    requests, result = [each for each in _requests(asked) if call.tool in each.tools], _result(answered)
    own = [each for each in requests if result and each.call_id == result.call_id] or requests
    return legible(own[0].arguments) if own else ""


def _call_text(call: TracedCall, asked: Said | None, answered: Said | None, most: int) -> CallText:
    result, arguments = _result(answered), excerpt(_arguments(call, asked, answered), most)
    output = excerpt(legible(result.content), most) if result else ""
    error = excerpt(telling_line(result.content)[0], LINE_CHARS) if result and call.fault else ""
    return CallText(arguments or None, output or None, error or None)


def _searchable(session: Session, said: Said) -> str:
    message = said.message
    if isinstance(message, ToolResult):
        # A result that does not name its tool could be a cron tool's, which is known by this field.
        is_hidden = message.tool in CRON_TOOLS or b'"prompt_preview"' in message.content
        parts = [] if is_hidden else [legible(message.content)]
    elif isinstance(message, Reply):
        arguments = [legible(each.arguments) for each in message.requests if each.tools[0] not in CRON_TOOLS]
        parts = [said.text, said.reasoning, *arguments]
    else:
        parts = [said.text] if _is_asked(said) and not _is_cron(session) else []
    return "\n".join(excerpt(part, _WHOLE) for part in parts)
