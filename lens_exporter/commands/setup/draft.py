"""The config and the secrets as they will be. Nothing is written until every question is answered."""

import codecs
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from lens_exporter.commands.options import checked_config
from lens_exporter.commands.service_files import refuse_root
from lens_exporter.commands.shipped_files import template
from lens_exporter.config import Config
from lens_exporter.config.editing import Value, with_value
from lens_exporter.config.file import parse_file
from lens_exporter.config.places import Shared
from lens_exporter.sources.hermes.files import real_path
from lens_exporter.sources.hermes.secret import Secret


class Draft:
    def __init__(self, shared: Shared) -> None:
        self.shared, self.path = shared, shared.config_path().absolute()
        refuse_root(shared.main_home)
        self._is_new = not os.path.lexists(self.path)
        if self._is_new:
            self.config, content = Config(), template("deploy/config/config.yaml").encode()
        else:
            self.config, content = checked_config(shared, must_send=False), self.path.read_bytes()
        for path in (self.path, self.path.parent):
            shared.refuse_inside_a_home(self.config, path, "--config.file")
        self.homes = shared.homes(self.config)
        self._encoding = "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"
        self._text = content.decode(self._encoding)
        self._secrets: dict[Path, Secret] = {}
        self._changes: list[str] = []

    def set(self, key: str, value: Value, said: str = "") -> None:
        """`key` is as in notify.digest. A list is added to the one that is there."""
        self._text = with_value(self._text, key.split("."), value)
        self.config = parse_file(Config, self._text.encode(), self.path)
        self._changes.append(f"{key}: {said or value}")

    def keep_secret(self, name: str, secret: Secret) -> Path:
        """Gives the file that will have it. It replaces none."""
        path = self.path.parent / "secrets" / name
        while path in self._secrets or os.path.lexists(path):
            path = path.with_name(f"{path.name}-new")
        self._secrets[path] = secret
        return path

    def is_kept(self, secret: Secret) -> bool:
        return any(each.reveal() == secret.reveal() for each in self._secrets.values())

    def save(self) -> None:
        if not (self._changes or self._is_new):
            click.echo(f"Kept {self.path} as it is.")
            return
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        for path, secret in self._secrets.items():
            path.parent.mkdir(mode=0o700, exist_ok=True)
            with open(path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(f"{secret.reveal()}\n")
        target = real_path(self.path)  # a link to the user's dotfiles stays a link
        with TemporaryDirectory(dir=target.parent) as scratch:
            whole = Path(scratch, "config")
            whole.write_bytes(self._text.encode(self._encoding))
            if not self._is_new:
                shutil.copymode(target, whole)
            whole.replace(target)
        click.echo("\n  ".join([f"{'Wrote' if self._is_new else 'Changed'} {self.path}", *self._changes]))
