"""A profile's `.env`."""

import re
from collections.abc import Mapping
from io import StringIO

from dotenv.parser import parse_stream
from dotenv.variables import Variable, parse_variables

from lens_exporter.sources.hermes.fields import Fields
from lens_exporter.sources.hermes.secret import Secret

_ASSIGNMENT = re.compile(r"^\s*(?:export\s+)?(\w+)\s*=", re.MULTILINE)


def decode_env(file: Fields, environ: Mapping[str, str]) -> dict[str, Secret]:
    values: dict[str, Secret] = {}
    for binding in parse_stream(StringIO(str(file.value), newline=None)):
        if binding.key and binding.value is not None:
            values[binding.key] = expand(binding.value, values, environ)
        elif binding.error:
            # Set, but to what is unknown. If it is an address, the key that goes with it must be held back.
            for variable in _ASSIGNMENT.findall(binding.original.string):
                values[variable] = Secret(f"${{{variable}}}")
                file.note("the value of a variable")
    return values


def as_text(content: bytes) -> str:
    """Hermes drops NULs too. Names and keys are ASCII, so they come out the same in any encoding that it reads."""
    return content.decode("utf-8-sig", "ignore").replace("\0", "")


def expand(text: str, values: Mapping[str, Secret], environ: Mapping[str, str]) -> Secret:
    """A `${NAME}` that we cannot resolve stays, as Hermes's own environment may have it."""

    def value_of(variable: Variable) -> str:
        if variable.name in values:
            return values[variable.name].reveal()
        return environ.get(variable.name, f"${{{variable.name}}}" if variable.default is None else variable.default)

    atoms = parse_variables(text)
    return Secret("".join(value_of(atom) if isinstance(atom, Variable) else atom.resolve({}) for atom in atoms))
