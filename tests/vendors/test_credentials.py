import json
import os
import pickle

import msgspec
import pytest

from lens_exporter.common.errors import SourceError
from lens_exporter.model.profiles import Profile
from lens_exporter.sources.hermes.credentials import CredentialsReader, NamedKey
from lens_exporter.sources.hermes.secret import Secret
from tests.support.vendors import (
    KEY,
    MARK,
    credentials_of,
    token,
    write_credentials,
)

ENV = """FIRST=replaced
# clés d'API
export A_KEY = "alpha one"  # quoted
B_KEY='beta'
this line is broken
PEM="line 1
line 2"
C_KEY=${B_KEY}-${OUTER}-${MISSING:-default}
FIRST=first
"""
CLEAN = {
    "FIRST": "first",
    "A_KEY": "alpha one",
    "B_KEY": "beta",
    "PEM": "line 1\nline 2",
    "C_KEY": "beta-outer-default",
}


def reader_of(home, *named_keys, **environ):
    home.mkdir(exist_ok=True)
    return CredentialsReader(Profile("default", home), named_keys, environ)


def env_of(reader):
    reader.refresh()
    return {name: value.reveal() for name, value in reader.credentials.env.items()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("text", [ENV, ENV.removeprefix("FIRST=replaced\n").removesuffix("FIRST=first\n")], ids="ab")
def test_an_env_saved_on_windows_reads_like_a_clean_one(home, encoding, newline, text):
    reader = reader_of(home, OUTER="outer", B_KEY="outranked")
    (home / ".env").write_text(f"TOP=top\nFIRST=first\n{text}", encoding=encoding, newline=newline)
    assert env_of(reader) == CLEAN | {"TOP": "top"}


def test_a_pasted_key_loses_what_hermes_strips(home):
    write_credentials(home, env={"A_KEY": "\u201csk-1\u200b234\u201d\u00a0"})
    reader = reader_of(home)
    reader.refresh()
    assert reader.credentials.key("A_KEY").reveal() == "sk-1234"


def test_files_are_read_again_when_they_change_or_go(home):
    reader = reader_of(home)
    assert env_of(reader) == {}
    for value in ("one", "two"):
        write_credentials(home, env={"A": value})
        assert env_of(reader) == {"A": value}
    (home / ".env").unlink()
    assert env_of(reader) == {}


@pytest.mark.parametrize("damage", [f'{{"providers": "{MARK}', f'["{MARK}"]', "", "[" * 100_000], ids=range(4))
def test_a_damaged_auth_file_keeps_its_last_good_parse_and_is_not_quoted(home, damage):
    write_credentials(home, **credentials_of("nous"))
    reader = reader_of(home)
    reader.refresh()
    (home / "auth.json").write_text(damage)
    write_credentials(home, env={"A_KEY": KEY})
    for _ in range(2):
        with pytest.raises(SourceError, match=r"auth\.json is (not valid JSON|in an unknown format)") as caught:
            reader.refresh()
    assert MARK not in str(caught.value) and caught.value.__context__ is None
    assert [each.secret.reveal() for each in reader.credentials.held("nous", ())] == [token()]
    assert reader.credentials.key("A_KEY") == Secret(KEY)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_in_place_of_env_is_not_opened(home):
    reader = reader_of(home)
    os.mkfifo(home / ".env")
    with pytest.raises(SourceError, match="not a regular file"):
        reader.refresh()


def test_named_keys_fill_in_what_env_lacks(home, tmp_path):
    file = tmp_path / "key"
    file.write_text("from-file\r\n", encoding="utf-8-sig")
    write_credentials(home, env={"KEPT": "from-env", "VAULT": "op://vault/key"})
    reader = reader_of(
        home,
        NamedKey("KEPT", file),
        NamedKey("VAULT", file),
        NamedKey("OWN", file),
        NamedKey("OWN", variable="MINE", profile="default"),
        NamedKey("OTHERS", file, profile="work"),
        NamedKey("LOST", tmp_path / "missing"),
        MINE="from-variable",
    )
    assert env_of(reader) == {"KEPT": "from-env", "VAULT": "from-file", "OWN": "from-variable", "LOST": "${LOST}"}
    file.write_text("rotated")
    assert env_of(reader)["VAULT"] == "rotated"


def test_a_secret_cannot_be_printed_or_stored():
    secret = Secret(KEY)
    assert f"{secret} {secret!r} {[secret]} {ValueError(secret)}" == "<secret> <secret> [<secret>] <secret>"
    for store in (json.dumps, pickle.dumps, msgspec.json.encode, vars):
        with pytest.raises(TypeError):
            store(secret)
