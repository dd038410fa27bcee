"""Contributions by name, and the plugins that they come from."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from oarlock_core.errors import OarlockError, suggest

T = TypeVar("T")
#: The environment variable that names plugins, or their packages, to leave out.
DISABLE = "OARLOCK_DISABLE_PLUGINS"


@dataclass(eq=False)
class Plugin:
    """One plugin, found or registered, and what went wrong with it."""

    name: str
    package: str
    version: str = ""
    loaded: bool = False
    #: Whether the user has turned it off.
    disabled: bool = False
    problems: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return self.package if self.package == self.name else f"{self.package} ({self.name})"

    def report(self, problem: str) -> None:
        if problem not in self.problems:
            self.problems.append(problem)


class Catalog(Generic[T]):
    """Contributions of one kind, by name. A name that two claim belongs to neither."""

    def __init__(self, kind: str, claims: Iterable[tuple[str, T, Plugin]], plugins: list[Plugin]) -> None:
        self._kind, self._plugins = kind, plugins
        self._claims: dict[str, dict[int, tuple[T, Plugin]]] = {}
        self._items: dict[str, T] = {}
        self._enter(claims)

    def _enter(self, claims: Iterable[tuple[str, T, Plugin]]) -> None:
        """Take all the claims to some names."""
        new: dict[str, dict[int, tuple[T, Plugin]]] = {}
        for name, item, plugin in claims:
            new.setdefault(name, {}).setdefault(id(item), (item, plugin))
        self._claims |= new
        for name, rivals in new.items():
            for item, plugin in rivals.values():
                if len(rivals) == 1:
                    self._items[name] = item
                else:
                    plugin.report(self._conflict(name))

    def _settle(self, name: str | None = None) -> None:
        """Enter whatever claims to a name, or to any name, have been put off."""

    def _conflict(self, name: str) -> str:
        rivals = " and ".join(str(plugin) for _, plugin in self._claims[name].values())
        return f"the {self._kind} {name!r} is claimed by {rivals}; remove one"

    def get(self, name: str) -> T | None:
        """Return None if the name is unknown or disputed."""
        if name not in self._items:
            self._settle(name)
        return self._items.get(name)

    def __getitem__(self, name: str) -> T:
        """Raises `OarlockError` if the name is unknown or disputed."""
        if (found := self.get(name)) is not None:
            return found
        if name in self._claims:
            raise OarlockError(self._conflict(name))
        raise OarlockError(f"unknown {self._kind} {name!r}{suggest(name, self)}{self.caveat()}")

    def __contains__(self, name: str) -> bool:
        return self.get(name) is not None or name in self._claims

    def __iter__(self) -> Iterator[str]:
        self._settle()
        return iter(sorted(self._items))

    def values(self) -> list[T]:
        return [self._items[name] for name in self]

    def owner(self, name: str) -> Plugin:
        self.get(name)
        return next(iter(self._claims[name].values()))[1]

    def caveat(self) -> str:
        """Return a note on broken plugins, for a message about something that is missing."""
        self._settle()
        broken = ", ".join(str(plugin) for plugin in self._plugins if plugin.problems)
        off = ", ".join(str(plugin) for plugin in self._plugins if plugin.disabled)
        notes = [f"there is a problem with {broken}"] * bool(broken) + [f"{DISABLE} turns off {off}"] * bool(off)
        return f" ({'; '.join(notes)}: see `oarlock plugins`)" if notes else ""
