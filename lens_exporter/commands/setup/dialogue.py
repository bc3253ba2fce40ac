"""Ask the user, where there is one, and keep what is left for them to do."""

import sys
from collections.abc import Callable

import click

from lens_exporter.common.errors import ExporterError


class Dialogue:
    """With no terminal, a question gets its suggestion under --yes, and otherwise no answer."""

    def __init__(self, *, takes_suggestions: bool) -> None:
        self.takes_suggestions = takes_suggestions
        self.can_ask = not takes_suggestions and bool(sys.stdin) and sys.stdin.isatty() and sys.stdout.isatty()
        self.left: list[str] = []

    def confirm(self, question: str) -> bool:
        return click.confirm(question, default=True) if self.can_ask else self.takes_suggestions

    def ask(self, question: str, read: Callable[[str], str], suggestion: str = "", *, is_secret: bool = False) -> str:
        """It asks again for as long as `read` refuses the answer. An empty text is no answer."""
        while self.can_ask:
            answer = click.prompt(question, suggestion, hide_input=is_secret, show_default=bool(suggestion)).strip()
            try:
                return read(answer) if answer else ""
            except (ValueError, ExporterError) as error:
                click.echo(f"  That will not do: {str(error).rstrip('.')}.")
        return suggestion if self.takes_suggestions else ""

    def leave(self, *lines: str) -> None:
        self.left.append("\n".join(lines))

    def show_what_is_left(self) -> None:
        if self.left:
            click.echo("\nLeft to do:" + "".join(f"\n- {task}" for task in self.left))
