"""A profile's `.env`."""

from collections.abc import Mapping
from io import StringIO

from dotenv.parser import parse_stream
from dotenv.variables import Variable, parse_variables

from lens_exporter.sources.hermes.secret import Secret


def parse_env(content: bytes, environ: Mapping[str, str]) -> dict[str, Secret]:
    values: dict[str, Secret] = {}
    for binding in parse_stream(StringIO(as_text(content), newline=None)):
        if binding.key and binding.value is not None:
            values[binding.key] = expand(binding.value, values, environ)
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
