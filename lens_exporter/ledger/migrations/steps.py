"""A step of a migration is SQL text, or a function that is given the connection.

A step must do the same in every later release, so it spells out the tables and values that it needs, and does not take
them from the rest of the program. It also runs on a new, empty ledger. It cannot commit, so it cannot call
`executescript`: `run_sql` does that job.
"""

import sqlite3
from collections.abc import Callable

Step = str | Callable[[sqlite3.Connection], None]


def run_sql(db: sqlite3.Connection, script: str) -> None:
    """Run several statements within the open transaction."""
    statement = ""
    for piece in script.split(";"):
        statement += piece + ";"
        if sqlite3.complete_statement(statement):  # not at a semicolon in a comment, a string or a trigger
            db.execute(statement)
            statement = ""
    db.execute(statement)  # a closing comment; anything else is unfinished, and fails
