"""The ways in which a later Hermes might change one field of a document."""

from copy import deepcopy
from dataclasses import dataclass, field

MARK = "s3cret"
OTHER_TYPE = "of another type"


@dataclass
class Change:
    path: tuple
    kind: str
    document: object = field(repr=False)


def changed_documents(document):
    """Each field and list member missing, null and of another type, and a field added to each object."""
    for path, value in _places(document):
        if isinstance(value, dict) and value and path[-1:] not in (("platforms",), ("providers",)):
            yield Change(path, "added", _with(document, (*path, "later"), [{MARK: MARK}] if path else {}))
        if path:
            yield Change(path, "missing", _with(document, path, ...))
            yield Change(path, "null", _with(document, path, None))
            yield Change(path, OTHER_TYPE, _with(document, path, {MARK: 1} if isinstance(value, list) else [[MARK]]))


def _places(value, path=()):
    yield path, value
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield from _places(child, (*path, key))


def _with(document, path, value):
    """A copy with the value at the path. `...` removes it."""
    holder = copy = deepcopy(document)
    for key in path[:-1]:
        holder = holder[key]
    if value is ...:
        del holder[path[-1]]
    else:
        holder[path[-1]] = value
    return copy
