"""YAML files, read with every scalar left as text and every key's line remembered.

YAML's own conversions would turn `1:12` into 72, `010` into 8 and the column `NO` into false.
"""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from nlsp_cli.errors import InputError

MOST_BYTES = 1_000_000  # a limit
MOST_VALUES = 200_000  # a limit


class Section(dict[str, Any]):
    """A mapping that knows where in its file each key stands."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self.lines: dict[str, int] = {}

    def place(self, key: str) -> str:
        return f"{self.path}, line {self.lines[key]}, key {key!r}"


def read(path: Path) -> Section:
    try:
        with path.open("rb") as file:
            raw = file.read(MOST_BYTES + 1)
        if len(raw) > MOST_BYTES:
            raise InputError(f"{path} is past the limit of {MOST_BYTES:,} bytes for a config.")
        root = yaml.compose(raw, yaml.BaseLoader)
        document = Section(path) if root is None else _built(root, path, count())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: not valid YAML: {error.problem}.") from None
    except (yaml.YAMLError, ValueError):
        raise InputError(f"{path} is not YAML text. Save it as UTF-8.") from None
    except RecursionError:
        raise InputError(f"{path} nests without end, past the limit for a config.") from None
    if not isinstance(document, Section):
        raise InputError(f"{path} must hold lines of the form `key: value`.")
    return document


def _built(node: yaml.Node, path: Path, counter: Iterator[int]) -> Any:
    if next(counter) >= MOST_VALUES:
        raise InputError(f"{path} expands past the limit of {MOST_VALUES:,} values.")
    if isinstance(node, yaml.ScalarNode):
        return None if not node.style and node.value in ("", "~", "null") else node.value
    if isinstance(node, yaml.SequenceNode):
        return [_built(child, path, counter) for child in node.value]
    section = Section(path)
    for key_node, value_node in node.value:
        key, line = key_node.value, key_node.start_mark.line + 1
        if not isinstance(key, str):
            raise InputError(f"{path}, line {line}: a key must be a plain name.")
        if key in section:
            raise InputError(f"{path}, line {line}: the key {key!r} is given twice.")
        section[key], section.lines[key] = _built(value_node, path, counter), line
    return section


def same_values(first: bytes, second: bytes) -> bool:
    """Whether two files say the same, however each is laid out and quoted."""
    return yaml.load(first, yaml.BaseLoader) == yaml.load(second, yaml.BaseLoader)


def dump(values: dict[str, Any], ascii_only: bool = False) -> str:
    """One key on a line, with lists in brackets."""
    return yaml.safe_dump(
        values, default_flow_style=None, sort_keys=False, allow_unicode=not ascii_only, width=100
    )
