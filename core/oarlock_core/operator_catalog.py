"""The installed operators, by type and version."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from oarlock_core.catalog import Catalog, Plugin
from oarlock_core.errors import OarlockError
from oarlock_core.hooks import OperatorFamily
from oarlock_core.locks import LOADING
from oarlock_core.operator import VERSION, Operator

Declared = list[tuple[Operator, Plugin]]


class OperatorCatalog(Catalog[Operator]):
    """Gives each type's newest version. A type is settled once every family that covers it has been declared."""

    def __init__(
        self,
        given: Declared,
        families: list[tuple[OperatorFamily, Plugin]],
        declare: Callable[[OperatorFamily, Plugin, str | None], Declared | None],
        plugins: list[Plugin],
    ) -> None:
        super().__init__("op", (), plugins)
        self._families, self._declare = dict(enumerate(families)), declare
        #: Those that are being declared, since that may look up other ops.
        self._under_way: set[int] = set()
        #: Newest first, by type.
        self.versions: dict[str, Declared] = {}
        self._add(given)
        #: The ops that have a spec of their own. No family's do.
        self.with_specs = [(op, owner) for op, owner in given if op.spec and self.get(op.type)]

    def _add(self, declared: Declared) -> None:
        for op, owner in declared:
            if op not in dict(known := self.versions.get(op.type, [])):  # two plugins may give the very same op
                self.versions[op.type] = sorted([*known, (op, owner)], key=lambda x: -x[0].since)

    def _declare_families(self, needed: str | None) -> None:
        for number, (family, owner) in list(self._families.items()):
            if number in self._families and number not in self._under_way:
                try:
                    self._under_way.add(number)
                    if (declared := self._declare(family, owner, needed)) is not None:
                        self._add(declared)
                        del self._families[number]
                finally:
                    self._under_way.discard(number)

    def _settle(self, name: str | None = None) -> None:
        with LOADING:
            self._declare_families(name)
            if name not in self.versions:  # another plugin may derive it from an op of any family
                self._declare_families(None)
            names = [
                x for x in (self.versions if name is None else self.versions.keys() & {name}) if x not in self._claims
            ]
            versions = map(self.versions.__getitem__, names)
            self._enter((op.type, op, by) for each in versions for op, by in each if op.since == each[0][0].since)

    def select(self, op_type: str, attrs: Mapping[str, Any]) -> Operator:
        """Return the declaration that an op with these attributes has."""
        newest = self[op_type]
        if not newest.since or VERSION not in attrs:
            return newest
        version, known = newest.info.attrs[VERSION].check(attrs[VERSION]), self.versions[op_type]
        if not (earlier := [(op, owner) for op, owner in known if op.since <= version]):
            raise OarlockError(f"{VERSION} is {version}, but the op {op_type!r} begins at {known[-1][0].since}")
        if (found := earlier[0][0]).since in [op.since for op, _ in earlier[1:2]]:
            rivals = " and ".join(str(owner) for _, owner in earlier[:2])
            raise OarlockError(f"version {found.since} of the op {op_type!r} is claimed by {rivals}; remove one")
        return found
