"""`OpMaker`, on which an op declares itself, and the `OpInfo` that results."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from oarlock_core.attributes import PYTHON_TYPES, Attribute, AttrType, OpRole, TypedAttr
from oarlock_core.errors import OarlockError, listing, suggest
from oarlock_core.names import lent

#: The gradient of a variable, or of a slot, has its name and this suffix.
GRAD = "@GRAD"


@dataclass
class Slot:
    """One declared input or output. Its methods chain: `op.input("X", "...").duplicable().dispensable()`."""

    name: str
    comment: str
    flags: frozenset[str] = frozenset()
    same_as: str | None = None
    decides_dtype: bool = False
    condition: Callable[[Mapping[str, Any]], bool] | None = None

    @property
    def is_list(self) -> bool:
        return "duplicable" in self.flags

    @property
    def is_auxiliary(self) -> bool:
        """Whether the slot is outside the op's definition."""
        return bool(self.flags & {"extra", "quant"})

    @property
    def is_optional(self) -> bool:
        return bool(self.flags - {"duplicable"})

    @property
    def is_result(self) -> bool:
        """Whether an op function returns this output."""
        return not self.is_auxiliary and "intermediate" not in self.flags

    def duplicable(self) -> Slot:
        """The slot holds a list of variables."""
        return self._flag("duplicable")

    def dispensable(self) -> Slot:
        """The slot may be absent or empty."""
        return self._flag("dispensable")

    def intermediate(self) -> Slot:
        """The output is kept for the backward pass, not for the caller."""
        return self._flag("intermediate")

    def extra(self) -> Slot:
        """The slot is specific to a backend. A signature does not receive such an input."""
        return self._flag("extra")

    def quant(self) -> Slot:
        """The slot is used by quantization only. A signature does not receive such an input."""
        return self._flag("quant")

    def like(self, input_name: str) -> Slot:
        """The output has the shape and dtype of that input."""
        self.same_as = input_name
        return self

    def sets_dtype(self) -> Slot:
        """Op lists mean this slot's dtype when they give the op's. By default they mean the first input's."""
        self.decides_dtype = True
        return self

    def written_when(self, condition: Callable[[Mapping[str, Any]], bool]) -> Slot:
        """The output is written only if `condition(attrs)` holds, whatever variable the slot names."""
        self.condition = condition
        return self

    def _flag(self, flag: str) -> Slot:
        self.flags |= {flag}
        return self


class OpMaker:
    """Collects the declarations of one op."""

    def __init__(self) -> None:
        self._inputs: list[Slot] = []
        self._outputs: list[Slot] = []
        self._attrs: list[Attribute] = []
        self._examples: list[Mapping[str, Any]] = []
        self._side_effects = False

    def input(self, name: str, comment: str) -> Slot:
        self._inputs.append(Slot(name, comment))
        return self._inputs[-1]

    def output(self, name: str, comment: str) -> Slot:
        self._outputs.append(Slot(name, comment))
        return self._outputs[-1]

    def attr(self, name: str, kind: object, comment: str) -> Attribute:
        """Declare an attribute. `kind` is int, float, str, bool, a `list` of one, `np.ndarray` or an `AttrType`."""
        attr_type = kind if isinstance(kind, AttrType) else PYTHON_TYPES.get(kind)
        if attr_type in (None, AttrType.VAR, AttrType.VARS):
            raise OarlockError(f"attribute {name!r}: {kind!r} is not a type that an attribute can be declared as")
        self._attrs.append(Attribute(name, attr_type, comment))
        return self._attrs[-1]

    def attrs_of(self, other: OpInfo) -> None:
        """Declare the same attributes as another op."""
        self._attrs += other.explicit_attrs.values()

    def example(self, **arguments: Any) -> None:
        """Give a valid call, from which support and conformance are derived; see `KernelSpec.sample` for notation.

        Together, an op's examples should reach every kernel that it may use.
        """
        self._examples.append(arguments)

    def side_effects(self) -> None:
        """The op does more than write its outputs, so it runs even when nothing reads them."""
        self._side_effects = True


def _defaults(attrs: list[Attribute]) -> dict[str, Any]:
    return {attr.name: attr.check(attr.default_value) for attr in attrs if not attr.required}


_common = OpMaker()
_common.attr("op_role", int, "Its part in training.").default(4096).one_of(*map(int, OpRole)).extra()
_common.attr("op_role_var", list[str], "Pairs of a parameter and its gradient.").default(()).extra()
_common.attr("op_namescope", str, "The scope that it was created in.").default("").extra()
_common.attr("op_callstack", list[str], "The code that created it.").default(()).extra()
_common.attr("op_device", str, "The device that its author asked for.").default("").extra()
_common.attr("with_quant_attr", bool, "Whether it has quantization attributes.").default(False).extra()
COMMON_ATTRS = {attr.name: attr for attr in _common._attrs}
_COMMON_DEFAULTS = _defaults(_common._attrs)


class OpInfo:
    """An op's validated declaration: its slots and attributes, and their checker."""

    def __init__(self, op_type: str, comment: str, maker: OpMaker) -> None:
        self.type = op_type
        self.comment = comment
        self.inputs = {slot.name: slot for slot in maker._inputs}
        self.outputs = {slot.name: slot for slot in maker._outputs}
        self.explicit_attrs = {attr.name: attr for attr in maker._attrs}
        self.attrs = {**self.explicit_attrs, **COMMON_ATTRS}
        self.side_effects = maker._side_effects
        self.examples = maker._examples or [
            {name: [(2, 3)] if slot.is_list else (2, 3) for name, slot in self.inputs.items() if not slot.is_optional}
        ]

        names = [x.name for x in maker._inputs + maker._outputs] + [x.name for x in maker._attrs] + [*COMMON_ATTRS]
        if len(set(names)) < len(names):
            repeated = dict.fromkeys(name for name in names if names.count(name) > 1)
            raise OarlockError(f"inputs, outputs and attributes share one namespace, and {listing(repeated)} repeats")
        for slot in maker._outputs:
            if slot.same_as is not None and slot.same_as not in self.inputs:
                hint = suggest(slot.same_as, self.inputs)
                raise OarlockError(f"output {slot.name!r} is like {slot.same_as!r}, which is not an input{hint}")
        self.defaults = _defaults(maker._attrs) | _COMMON_DEFAULTS

    def __getattr__(self, name: str) -> Any:
        """A file format lends a property, such as `proto`, that gives the declaration in its own terms."""
        return lent("OpInfo", name)(self)

    def check_attrs(self, given: Mapping[str, Any], skip: Collection[str] = ()) -> dict[str, Any]:
        """Return every declared attribute, converted, checked and with defaults filled in. Others are refused."""
        for name in sorted(given.keys() - self.attrs.keys()):
            raise OarlockError(f"it has no attribute {name!r}, so cannot honour it{suggest(name, self.attrs)}")
        checked = dict(self.defaults)
        for name, attr in self.attrs.items():
            if name in given:
                checked[name] = attr.check(given[name])
            elif attr.required and name not in skip:
                raise OarlockError(f"attribute {name!r} is missing, and has no default")
        return checked

    def typed_attrs(self, given: Mapping[str, Any]) -> dict[str, TypedAttr]:
        """Return the attributes to store in a file: all of the op's definition, and the extra ones that are given."""
        return {
            name: value if isinstance(value, TypedAttr) else TypedAttr(self.attrs[name].type, value)
            for name, value in self.check_attrs(given).items()
            if name in given or not self.attrs[name].is_extra
        }
