"""The names under which classes are kept in a model file.

The file format is these names, not the classes: a class or a field can be renamed, or moved, and
saved models still open. `docs/model-format.md` lists them.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)


@dataclass(frozen=True)
class Kind:
    name: str
    holder: Any  # the dataclass
    parts: dict[str, str]  # each part's name in the file, and the field that holds it


KINDS: dict[str, Kind] = {}


def stored(kind: str, /, *parts: str, **renamed: str) -> Callable[[Class], Class]:
    """Let a dataclass be saved in a model file.

    kind: what the file calls it.
    parts: its parts in the file, each held by the field of the same name.
    renamed: parts held by a field of another name, as `part="field"`.
    """

    def declare(holder: Class) -> Class:
        held_by = {part: part for part in parts} | renamed
        needed = [field.name for field in fields(holder) if field.init]
        if sorted(held_by.values()) != sorted(needed):
            raise TypeError(f"@stored({kind!r}) must list the fields {', '.join(needed)}")
        taken_by = KINDS[kind].holder if kind in KINDS else holder
        if repr(taken_by) != repr(holder):  # a notebook may define the same class again
            raise TypeError(f"@stored({kind!r}) is taken by {taken_by}")
        KINDS[kind] = Kind(kind, holder, held_by)
        return holder

    return declare
