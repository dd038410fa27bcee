"""`detach` gives a tensor a second name. The two see each other's changes, but not each other's gradient."""

from __future__ import annotations

from oarlock import FLOATS, INTEGERS, Variable
from oarlock_paddle.pir.writer import Writer


class Aliases:
    """Each name is a variable of its own here, so a change to one is repeated in the others."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        #: The variables that an in-place op overwrites.
        self.changing: set[str] = set()
        self._groups: dict[str, list[Variable]] = {}

    def stopped(self, x: Variable) -> Variable:
        """Return the values of `x` now, as a variable that passes no gradient."""
        x = x if x.name in self._writer.unbound else self._writer.copy(x)
        x.stop_gradient = True
        return x

    def detached(self, x: Variable, changes: bool) -> Variable:
        """Return the variable for a result that has no gradient, until perhaps an in-place op gives it one."""
        is_shared = x.name not in self._writer.unbound
        if is_shared and (x.name in self._writer.constants or x.dtype in INTEGERS):
            return x
        if not changes and x.name not in self.changing:
            return self.stopped(x)
        alias = self._writer.copy(self.stopped(x))
        self.changing.add(alias.name)
        if is_shared:
            group = self._groups[alias.name] = self._groups.setdefault(x.name, [x])
            group.append(alias)
        return alias

    def overwrite(self, target: Variable, values: Variable) -> Variable:
        self._writer.assign(values, target)
        for other in self._groups.get(target.name, ()):
            if other is not target and self._writer.sees(other):
                self._writer.assign(self._with_slope_of(other, self._frozen(target)), other)
        return target

    def _frozen(self, x: Variable) -> Variable:
        return self.stopped(self._writer.copy(x))

    def _with_slope_of(self, old: Variable, values: Variable) -> Variable:
        """Return `values` plus a zero through which the gradient reaches `old`."""
        if old.dtype not in FLOATS:
            return values
        op = self._writer.op
        zero = op("elementwise_sub", X=old, Y=self._frozen(old))
        finite = op("isfinite_v2", "bool", X=old)
        return op("where", old.dtype, Condition=finite, X=op("elementwise_add", X=values, Y=zero), Y=values)
