import json

import pytest

from lens_exporter.judge.resend import is_resend, prompt_gist
from lens_exporter.judge.task_type import TaskType, commit_type, is_bare_commit, task_type_of
from lens_exporter.model.messages import ToolRequest

GENERAL, ANALYSIS, WRITING, CODING, ORCHESTRATION = TaskType


def call(tool, **arguments):
    return ToolRequest("id", (tool,), json.dumps(arguments))


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        (call("delegate_task"), ORCHESTRATION),
        (call("kanban_assign"), ORCHESTRATION),
        (call("kanban_show"), GENERAL),
        (call("execute_code"), CODING),
        (call("write_file", path="src/App.PY"), CODING),
        (call("write_file", path="skills/a/SKILL.md"), CODING),
        (call("write_file", path="README.md", content="see a.py"), WRITING),
        (call("write_file", path="vault/today"), WRITING),
        (call("write_file", path="photo.png"), GENERAL),
        (call("patch", patch="*** Begin Patch\n*** Update File: a.rs\n"), CODING),
        (call("skill_manage", action="edit"), CODING),
        (call("skill_manage", action="delete"), GENERAL),
        (call("mcp__github__create_issue"), CODING),
        (call("mcp__github__list_issues"), GENERAL),
        (call("highlight_create"), GENERAL),
        (call("image_generate"), WRITING),
        (call("pdf_tool", action="merge"), WRITING),
        (call("pdf_tool", action="extract"), ANALYSIS),
        (call("gmail", action="send"), WRITING),
        (call("gmail", action="list"), GENERAL),
        (call("web_search"), ANALYSIS),
        (ToolRequest("id", ("terminal",), {"command": "make"}), CODING),
        (ToolRequest("id", ("terminal",), '{"command": "make'), GENERAL),
        (ToolRequest("id", ("patch",), "[" * 100_000), GENERAL),
    ],
)
def test_a_call(asked, expected):
    assert task_type_of(asked) is expected


COMMANDS = {
    ORCHESTRATION: ["cd a && claude -p hi", "npx -y @openai/codex"],
    CODING: [
        *["cd a\npytest", "CI=1 python -m pytest", "./gradlew check", "npm ci", "uv pip install x", "go test ./..."],
        *["git -C a push", "gh pr merge 1", "git stash pop", "git tag v1", "git commit -m 'fix a.md'"],
        *["git commit a.md b.py", "ruff check --fix", "npx eslint ."],
    ],
    WRITING: ["git add README.md && git commit -m 'mention a.py'"],
    GENERAL: [
        *["ls", "echo 'a; make'", "grep claude log", "git status", "git stash list", "git tag -l", "git add a.py"],
        *["git commit logo.png", "ruff check", "npm ls"],
    ],
}


@pytest.mark.parametrize(("command", "expected"), [(c, kind) for kind, listed in COMMANDS.items() for c in listed])
def test_a_command(command, expected):
    assert task_type_of(call("terminal", command=command)) is expected


def test_a_type_only_rises():
    assert task_type_of(call("web_search"), WRITING) is WRITING
    assert task_type_of(call("terminal", command="codex"), CODING) is ORCHESTRATION


def test_a_bare_commit_can_wait_for_its_output():
    commit = call("terminal", command="git commit -am done")
    assert is_bare_commit(commit)
    assert not is_bare_commit(call("terminal", command="git commit a.md"))
    assert task_type_of(commit, defer_commit=True) is GENERAL
    output = "[main 1a2b3c4] done\n {} changed, 2 insertions(+)\n create mode 100644 a.md"
    assert commit_type(json.dumps({"output": output.format("1 file")}).encode()) is WRITING
    assert commit_type(json.dumps({"output": output.format("2 files")}).encode()) is CODING


LONG = "please go through the report from last week and list each figure that differs from the one in the sheet we sent"


@pytest.mark.parametrize(
    ("earlier", "later", "seconds", "expected"),
    [
        ("Fix the build, please!", "fix the build please", 300, True),
        ("fix the build please", "fix the build please", 301, False),
        ("fix the build please", "fix the build please", 0, False),
        ("try again", "try again", 5, False),
        ("abcdefghijklmnopqrst", "abcdefghijklmnopqrxy", 5, True),  # 2 * 18 / 40 = 0.9
        ("abcdefghijklmnopqrst", "abcdefghijklmnopqxyz", 5, False),
        ("a" * 100, "a" * 121, 5, False),  # alike enough, but 1.21 times as long
        (LONG, LONG.replace("each", "every"), 5, True),
        (LONG, " ".join(reversed(LONG.split())), 5, False),
    ],
)
def test_resend(earlier, later, seconds, expected):
    assert is_resend(prompt_gist(earlier), prompt_gist(later), seconds) is expected
