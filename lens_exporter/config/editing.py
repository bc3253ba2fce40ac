"""Change a config's text in place, so that its comments, order and style stay."""

import json
import re
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import yaml

from lens_exporter.common.errors import ExporterError
from lens_exporter.config.file import read_yaml

Value = str | list["Value"] | dict[str, "Value"]


class CannotEdit(ExporterError):
    pass


def with_value(text: str, keys: Sequence[str], value: Value) -> str:
    """A list is added to the one that is there. Raises CannotEdit, and changes nothing else, where YAML gets clever."""
    expected = _merged(read_yaml(text), keys, value)
    try:
        edited = _Editor(text).set(yaml.compose(text, yaml.SafeLoader), keys, value)
        if read_yaml(edited) == expected:
            return edited
    except yaml.YAMLError:
        pass
    raise CannotEdit(
        f"cannot set {'.'.join(keys)} in the config without changing more, as with an anchor. "
        f"Write it there yourself: {keys[-1]}: {_written(value)}"
    )


def _merged(document: Any, keys: Sequence[str], value: Value) -> Any:
    if keys:
        section = deepcopy(document) if isinstance(document, dict) else {}
        return section | {keys[0]: _merged(section.get(keys[0]), keys[1:], value)}
    if isinstance(value, list) and document is not None:
        return [*(document if isinstance(document, list) else [document]), *value]
    return value


class _Editor:
    def __init__(self, text: str) -> None:
        self._text, self._newline = text, "\r\n" if "\r\n" in text else "\n"

    def set(self, node: yaml.Node | None, keys: Sequence[str], value: Value, indent: int | None = 0) -> str:
        """`indent` is that of a block that would go here, and None between braces."""
        if node is None or (_is_null(node) and indent == 0):
            return self._with_lines(
                len(self._text), ["", *_block(keys, value, 0)] if self._text else _block(keys, value, 0)
            )
        if keys and isinstance(node, yaml.MappingNode):
            return self._in_mapping(node, keys, value)
        if _is_null(node) and node.value == "" and indent is not None and (keys or isinstance(value, list)):
            return self._with_lines(node.end_mark.index, _block(keys, value, indent))
        if isinstance(value, list) and not keys and not _is_null(node):
            return self._in_list(node, value)
        space = " " if node.start_mark.index == node.end_mark.index else ""
        return self._replaced(node.start_mark.index, node.end_mark.index, space + _written(_merged(None, keys, value)))

    def _in_mapping(self, node: yaml.MappingNode, keys: Sequence[str], value: Value) -> str:
        for key, inner in node.value:
            if key.value == keys[0]:
                return self.set(inner, keys[1:], value, None if node.flow_style else key.start_mark.column + 2)
        if node.flow_style:
            return self._with_item(node, f"{keys[0]}: {_written(_merged(None, keys[1:], value))}")
        indent = node.value[0][0].start_mark.column
        lines = _block(keys, value, indent)
        return self._with_lines(_end(node), lines) if indent else self._with_lines(len(self._text), ["", *lines])

    def _in_list(self, node: yaml.Node, items: list[Value]) -> str:
        written = ", ".join(map(_written, items))
        if not isinstance(node, yaml.SequenceNode):
            start, end = node.start_mark.index, node.end_mark.index
            only = json.dumps(node.value) if isinstance(node, yaml.ScalarNode) else self._text[start:end]
            return self._replaced(start, end, f"[{only}, {written}]")
        if node.flow_style:
            return self._with_item(node, written)
        dash = self._text.index("-", node.start_mark.index)
        return self._with_lines(_end(node), _block((), items, dash - self._text.rfind("\n", 0, dash) - 1))

    def _with_item(self, node: yaml.CollectionNode, item: str) -> str:
        if not node.value:
            return self._replaced(node.end_mark.index - 1, node.end_mark.index - 1, item)
        end = _end(_last(node))
        return self._replaced(end, end, f", {item}")

    def _with_lines(self, after: int, lines: Sequence[str]) -> str:
        """Below the line that has the character before `after`."""
        end = self._text.find("\n", max(0, after - 1)) + 1 or len(self._text)
        unfinished = self._newline if end and self._text[end - 1] != "\n" else ""
        return self._replaced(end, end, unfinished + "".join(line + self._newline for line in lines))

    def _replaced(self, start: int, end: int, new: str) -> str:
        return self._text[:start] + new + self._text[end:]


def _is_null(node: yaml.Node) -> bool:
    return node.tag.endswith(":null")


def _last(node: yaml.CollectionNode) -> yaml.Node:
    last: yaml.Node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return last


def _end(node: yaml.Node) -> int:
    """Of its last value. A block's own end lies past the comments that belong to the next key."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = _last(node)
    return int(node.end_mark.index)


def _block(keys: Sequence[str], value: Value, indent: int) -> list[str]:
    margin = " " * indent
    if not keys:
        return [f"{margin}- {_written(item)}" for item in value]
    if len(keys) == 1 and not isinstance(value, list):
        return [f"{margin}{keys[0]}: {_written(value)}"]
    return [f"{margin}{keys[0]}:", *_block(keys[1:], value, indent + 2)]


def _written(value: Value) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_written(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_written, value)) + "]"
    is_plain = re.fullmatch(r"[\w/]([\w./ -]*\w)?", value) and value.lower() != "null"
    return value if is_plain else json.dumps(value, ensure_ascii=False)
