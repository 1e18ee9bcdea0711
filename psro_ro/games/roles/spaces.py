"""A role, and the strategies that its players choose from."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from psro_ro.formats.role_table import told_apart
from psro_ro.support.arrays import Arrays
from psro_ro.support.display import counted, described, listed
from psro_ro.support.errors import InputError

SPACES: dict[str, type["Space"]] = {}
"""By kind, so that a run folder finds the class again."""


class Space(ABC):
    """The strategies of a role. Within a run they can be hashed and sorted."""

    kind: ClassVar[str]
    listed: ClassVar[bool] = False
    """Whether `all` gives every strategy."""

    @property
    def extent(self) -> str:
        """Its size in words."""
        return counted(len(self.all()), "strategy", "strategies")

    def __init_subclass__(cls) -> None:
        SPACES.setdefault(cls.kind, cls)

    def all(self) -> Sequence[Any]:
        raise InputError("this game has no finite list of strategies")

    @abstractmethod
    def first(self, choice: Any, rng: np.random.Generator) -> list[Any]:
        """For `default`, `random`, `all`, or a list of what `init` names for this role."""

    @abstractmethod
    def holds(self, candidate: object) -> bool: ...

    @abstractmethod
    def label(self, strategy: Any) -> str: ...

    @abstractmethod
    def played(self, strategy: Any) -> Any:
        """What a simulator is given for it."""

    @abstractmethod
    def encode(self, strategy: Any) -> Arrays: ...

    @abstractmethod
    def decode(self, arrays: Arrays) -> Any: ...

    def key(self, strategy: Any) -> Hashable:
        return tuple(array.tobytes() for array in self.encode(strategy).values())

    @abstractmethod
    def describe(self) -> Any:
        """As JSON, for `from_description`."""

    @classmethod
    @abstractmethod
    def from_description(cls, description: Any) -> Self:
        """A space in which stored strategies can be decoded and named."""


class Listed(Space):
    """Named strategies, for which their indices stand."""

    kind, listed = "list", True

    def __init__(self, names: Sequence[str], objects: Sequence[Any] | None = None) -> None:
        self.names = told_apart(names)
        self.objects = list(names if objects is None else objects)

    def __repr__(self) -> str:
        return described(self, listed(self.names))

    def all(self) -> range:
        return range(len(self.names))

    def first(self, choice: Any, rng: np.random.Generator) -> list[int]:
        if isinstance(choice, list):
            return list(map(self._index, choice))
        if choice == "all":
            return list(self.all())
        return [int(rng.integers(len(self.names))) if choice == "random" else 0]

    def _index(self, choice: Any) -> int:
        if choice in self.names:
            return self.names.index(choice)
        if self.holds(choice):
            return int(choice)
        raise InputError(
            f"init: {choice!r} is no strategy of its role; give a name, or an index from 0 to "
            f"{len(self.names) - 1}"
        )

    def holds(self, candidate: object) -> bool:
        return isinstance(candidate, int | np.integer) and 0 <= int(candidate) < len(self.names)

    def label(self, strategy: int) -> str:
        return self.names[strategy]

    def played(self, strategy: int) -> Any:
        return self.objects[strategy]

    def encode(self, strategy: int) -> Arrays:
        return {"index": np.asarray(strategy)}

    def decode(self, arrays: Arrays) -> int:
        return int(arrays["index"])

    def key(self, strategy: int) -> Hashable:
        return int(strategy)

    def describe(self) -> list[str]:
        return self.names

    @classmethod
    def from_description(cls, description: list[str]) -> Self:
        return cls(description)


class Role(NamedTuple):
    """Players who can be swapped for one another."""

    name: str
    players: int
    space: Space
