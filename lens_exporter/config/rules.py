"""The `rules_file` key: rules from a Hermes Session Lens export."""

import logging
from pathlib import Path
from typing import Annotated

from pydantic import PlainValidator, ValidationInfo

from lens_exporter.rules.export import parse_export
from lens_exporter.rules.model import Rule

log = logging.getLogger(__name__)

_SIZE_LIMIT = 16 * 2**20


def _exported_rules(written: object, info: ValidationInfo) -> tuple[Rule, ...]:
    """`info.context` is the config file's folder, and `info.data` has the keys read so far, `rules` among them."""
    if not (isinstance(written, str) and written.strip()):
        raise ValueError("write the path of one JSON file")
    path = Path(info.context or "") / Path(written.strip()).expanduser()
    try:
        with path.open("rb") as file:
            content = file.read(_SIZE_LIMIT + 1)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from error
    if len(content) > _SIZE_LIMIT:
        raise ValueError(f"{path} is larger than 16 MiB")
    try:
        export = parse_export(content)
    except ValueError as error:
        raise ValueError(f"{path} is no export of rules: {error}") from error
    if shared := {rule.id for rule in export.rules} & {rule.id for rule in info.data.get("rules", ())}:
        raise ValueError(f"the id {min(shared)!r} is also under `rules`; rename one of the two")
    for warning in export.warnings:
        log.warning("%s: %s", path, warning)
    return export.rules


ExportedRules = Annotated[tuple[Rule, ...], PlainValidator(_exported_rules)]
