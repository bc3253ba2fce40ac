"""What kind of work a tool call shows. A session's type is the highest that any of its calls shows."""

import re
from collections.abc import Callable, Iterable
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

from lens_exporter.model.messages import ToolRequest
from lens_exporter.sources.hermes.tools import decoded


class TaskType(IntEnum):
    GENERAL = 0
    ANALYSIS = 1
    WRITING = 2
    CODING = 3
    ORCHESTRATION = 4


_GENERAL, _ANALYSIS, _WRITING, _CODING, _ORCHESTRATION = TaskType  # looking a member up is slow in Python 3.11
_Arguments = dict[str, Any]
_TEXT_CHARS = 20_000


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_CODE = _words(
    "bash c cc cjs cpp css go gradle h hpp html java js json jsx kt lock mjs ps1 py rs scss sh sql svelte swift toml "
    "ts tsx vue xml yaml yml"
)
_PROSE = _words("csv docx markdown md pdf pptx rtf txt xls xlsx")
_SKILL_FOLDERS, _PROSE_FOLDERS = _words("skill skills plugin plugins"), _words("notes vault wiki")

_DELEGATING = re.compile(
    "delegate_task|spawn_agent|wait_agent|handoff|^(?=.*kanban).*(?:create|assign|dispatch|complete|block)"
)
EDITING_TOOL = re.compile("^patch$|apply_patch|edit_file|patch_file|replace_in_file|write_file")
_SHELL = re.compile("terminal|shell|exec_command")
_GITHUB = re.compile("github|(?<![a-z])gh(?![a-z])")
_DOCUMENTS = re.compile("document|docx|pdf|powerpoint|presentation|slides|spreadsheet|xlsx")
_READING = re.compile(
    "arxiv|browser_exec|capture|computer_use|drive_preview|firecrawl|maps|ocr|pdf|read_file|read_preview|scrape"
    "|session_search|vision_analyze|web_extract|web_search|x_search"
)
_ACTION_KEYS = ("action", "command", "code", "mode", "operation", "subcommand", "type")
_SKILL_CHANGES = _words("create edit patch replace update")
_GITHUB_CHANGES = _words("commit create delete edit merge mutate patch push update")
_DOCUMENT_READS = _words("analyse analyze analysis extract inspect preview query read search view")
_MAIL_WRITES = _words("compose create draft forward reply send write")

_AGENTS = _words("claude codex openhands")
_BUILDERS = _words("pytest gradle gradlew mvn mvnw make cmake ninja tsc jest vitest mocha tox nox")
_LINTERS = _words("ruff eslint prettier biome")
_SUBCOMMANDS = {
    **dict.fromkeys(["pnpm", "yarn", "cargo", "go"], _words("run test build install")),
    **dict.fromkeys(["pip", "pip3", "pipx", "uv"], _words("install sync run")),
    "npm": _words("run test build install ci"),
}
_GIT_CHANGES = _words("apply cherry-pick merge push rebase revert")
_TAG_READS = _words("-l --list -n -v --verify --contains --points-at --merged --no-merged --sort")
_LAUNCHERS = _words("sudo env time nohup exec timeout npx python python3 bash sh do then")

_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*+"?|'[^']*+'?""", re.DOTALL)
_SEGMENT_END = re.compile(r"[;&|\n()`]")
_PATH_KEY = re.compile("path|file|target|dest")
_PATH_WORD = re.compile(r"[\w./\\~-]++")
_PATCHED_FILE = re.compile(r"^(?:\*\*\* \w+ File:|\+\+\+|---) (.+)", re.MULTILINE)
_CHANGED_COUNT = re.compile(rb" ([0-9]{1,6}) files? changed")
_LISTED_FILE = re.compile(rb" (?:create|delete) mode [0-7]{6} ([^\\\n\"]+)")

# To rule a command out without decoding it. In raw JSON, an escaped line break or tab sticks to the next word.
_LETTERS_ONLY = bytes(byte | 32 if chr(byte).isalpha() and byte < 128 else 32 for byte in range(256))
_AGENT_HINTS, _PROGRAM_HINTS = (
    frozenset(f"{escape}{word}".encode() for word in words for escape in ("", "n", "t"))
    for words in (_AGENTS, {*_AGENTS, *_BUILDERS, *_LINTERS, *_SUBCOMMANDS, "git", "gh"})
)


class _Tool(NamedTuple):
    """The lowest and highest type that a call of one tool can have, and how its arguments decide between them."""

    least: TaskType
    most: TaskType
    test: Callable[[str, _Arguments], TaskType] | None = None
    is_shell: bool = False


def task_type_of(request: ToolRequest, so_far: TaskType = _GENERAL, defer_commit: bool = False) -> TaskType:
    """The higher of `so_far` and the call's own type.

    A commit that names no file is coding. With `defer_commit` it counts for nothing, and `commit_type` decides.
    """
    for name in request.tools:
        least, most, test, is_shell = _tool(name)
        if most <= so_far:
            continue
        if least > so_far:
            so_far = least
        raw = request.arguments
        if is_shell:
            hints = _PROGRAM_HINTS if so_far < _CODING else _AGENT_HINTS
            if (
                type(raw) is str
                and len(raw) < _TEXT_CHARS  # the words of a huge one would take ten times its memory
                and hints.isdisjoint(raw.encode("ascii", "replace").translate(_LETTERS_ONLY).split())
            ):
                continue
            shown, has_bare_commit = _command_type(_decoded(raw))
            so_far = max(so_far, shown, _CODING if has_bare_commit and not defer_commit else _GENERAL)
        elif test:
            so_far = max(so_far, test(name, _decoded(raw)))
    return so_far


def is_bare_commit(request: ToolRequest) -> bool:
    """True for a `git commit` that names no file, so that only its output can tell what it held."""
    raw = request.arguments
    if type(raw) is str and "commit" not in raw:
        return False
    return _tool(request.tools[0]).is_shell and _command_type(_decoded(raw))[1]


def commit_type(content: bytes) -> TaskType:
    """The type that a commit's output shows. Git lists only new and deleted files, and any other may be code."""
    content = content[-_TEXT_CHARS:]
    paths = [path.decode("utf-8", "replace") for path in _LISTED_FILE.findall(content)]
    changed = _CHANGED_COUNT.search(content)
    return _paths_type(paths) if paths and changed and int(changed[1]) == len(paths) else _CODING


@lru_cache(maxsize=1024)
def _tool(name: str) -> _Tool:
    name = name.lower()
    least = _ANALYSIS if _READING.search(name) else _GENERAL
    if _DELEGATING.search(name):
        return _Tool(_ORCHESTRATION, _ORCHESTRATION)
    if "execute_code" in name:
        return _Tool(_CODING, _CODING)
    if _SHELL.search(name):
        return _Tool(least, _ORCHESTRATION, is_shell=True)
    if EDITING_TOOL.search(name):
        return _Tool(least, _CODING, _edit_type)
    if "image_generate" in name or "imagegen" in name:
        return _Tool(_WRITING, _WRITING)
    if "skill_manage" in name or _GITHUB.search(name):
        return _Tool(least, _CODING, _action_type)
    if _DOCUMENTS.search(name) or "email" in name or "gmail" in name:
        return _Tool(least, _WRITING, _action_type)
    return _Tool(least, least)


def _decoded(arguments: object) -> _Arguments:
    return value if isinstance(value := decoded(arguments), dict) else {}


def _text(value: object) -> str:
    if isinstance(value, list):
        value = " ".join(each for each in value if isinstance(each, str))
    return value[:_TEXT_CHARS] if isinstance(value, str) else ""


def _action_type(name: str, arguments: _Arguments) -> TaskType:
    name, listed = name.lower(), arguments.get("operations")
    parts = (
        [arguments, *(each for each in listed if isinstance(each, dict))] if isinstance(listed, list) else [arguments]
    )
    texts = [name, *(_text(part.get(key)).lower() for part in parts for key in _ACTION_KEYS)]
    action = set(re.findall("[a-z]+", " ".join(texts)))
    if ("skill_manage" in name and action & _SKILL_CHANGES) or (_GITHUB.search(name) and action & _GITHUB_CHANGES):
        return _CODING
    if _DOCUMENTS.search(name) and not action & _DOCUMENT_READS:
        return _WRITING
    return _WRITING if ("email" in name or "gmail" in name) and action & _MAIL_WRITES else _GENERAL


def _edit_type(name: str, arguments: _Arguments) -> TaskType:
    paths = []
    for key, value in arguments.items():
        if key in ("diff", "patch", "input"):
            paths += _PATCHED_FILE.findall(_text(value))
        elif key in ("command", "code"):
            paths += _paths_in(_text(value))
        elif _PATH_KEY.search(key.lower()):
            paths += map(_text, value if isinstance(value, list) else [value])
    return _paths_type(paths)


def _paths_in(text: str) -> list[str]:
    return [word for word in _PATH_WORD.findall(text) if "." in word.strip("./")[1:]] if "." in text else []


def _paths_type(paths: Iterable[str]) -> TaskType:
    shown = _GENERAL
    for path in paths:
        *folders, file = path.partition("\t")[0].strip().lower().replace("\\", "/").split("/")
        suffix = file.rpartition(".")[2] if "." in file else ""
        if suffix in _CODE or (file == "skill.md" and not _SKILL_FOLDERS.isdisjoint(folders)):
            return _CODING
        if suffix in _PROSE or not _PROSE_FOLDERS.isdisjoint(folders):
            shown = _WRITING
    return shown


def _command_type(arguments: _Arguments) -> tuple[TaskType, bool]:
    """A command's type, leaving out any commit that names no file, and whether it has such a commit."""
    command = _text(arguments.get("command") or arguments.get("cmd") or arguments.get("code")).lower()
    shown, has_commit, paths = _GENERAL, False, []
    for segment in _SEGMENT_END.split(_QUOTED.sub(_as_one_word, command)):
        program, rest, launchers = _invocation(segment.split())
        if program in _AGENTS:
            return _ORCHESTRATION, False
        if program in ("git", "gh"):
            verb, rest = _git_verb(rest)
            has_commit |= verb == "commit"
            if verb in ("add", "commit"):
                paths += _paths_in(
                    " ".join(
                        word for before, word in zip(["", *rest], rest, strict=False) if not _takes_message(before)
                    )
                )
            elif _changes_repository(verb, rest):
                shown = _CODING
        elif _builds(program, rest, launchers):
            shown = _CODING
    return max(shown, _paths_type(paths)) if has_commit else shown, has_commit and not paths


def _as_one_word(quoted: re.Match[str]) -> str:
    """Neutralise quoted text, so that it is not taken for a command, nor a sentence for a path."""
    inner = quoted[0].strip("\"'")
    return inner if _PATH_WORD.fullmatch(inner) else "_"


def _takes_message(option: str) -> bool:
    return option in ("-m", "-am", "--message", "--file")


def _invocation(words: list[str]) -> tuple[str, list[str], list[str]]:
    """The program, the words after it, and those before it: variables, launchers and their options."""
    for position, word in enumerate(words):
        program = word.rpartition("/")[2].partition("@")[0].removesuffix(".exe")
        if not (program in _LAUNCHERS or "=" in word or word[0] in "-0123456789"):
            return program, words[position + 1 :], words[:position]
    return "", [], words


def _git_verb(words: list[str]) -> tuple[str, list[str]]:
    for position, word in enumerate(words):
        if not (word.startswith("-") or word == "pr" or (position and words[position - 1] == "-c")):
            return word, words[position + 1 :]
    return "", []


def _changes_repository(verb: str, rest: list[str]) -> bool:
    if verb == "stash":
        return rest[:1] in (["apply"], ["pop"])
    if verb == "tag":
        return bool(rest) and _TAG_READS.isdisjoint(word.partition("=")[0] for word in rest)
    return verb in _GIT_CHANGES


def _builds(program: str, rest: list[str], launchers: list[str]) -> bool:
    if program in _LINTERS:
        return "npx" in launchers or any(word.startswith(("--fix", "--write")) for word in rest)
    if program in _SUBCOMMANDS:
        return not _SUBCOMMANDS[program].isdisjoint([word for word in rest if not word.startswith("-")][:2])
    return program in _BUILDERS
