"""Oarlock's core: the op maker, the kernel factory and the device pool. It knows no op, device or file format.

It works alone: a `Registry` gives a backend's `KernelFactory`, which selects a kernel and runs it on a device from a
`DevicePool`. Programs are run by the package `oarlock`, which has all these names too.
"""

from oarlock_core.attributes import Attribute, AttrType, OpRole, TypedAttr, attr_variables
from oarlock_core.device import Device, DeviceInfo, DeviceType, HostDevice, Layout, Place, Tensor
from oarlock_core.dtypes import ALL_DTYPES, COMPLEX, FLOATS, INTEGERS, USUAL_DTYPES, Array, dtype_name
from oarlock_core.errors import FallbackError, FallbackWarning, OarlockError, OarlockWarning, blame, suggest
from oarlock_core.factory import BoundCall, Kernel, KernelFactory, KernelKey
from oarlock_core.grad_makers import GradContext, GradOps, default_grad_maker, empty_grad_maker
from oarlock_core.hooks import EngineType, ModelReader, ModelWriter, OperatorFamily, Pass, collect, hookimpl
from oarlock_core.locks import fork_lock
from oarlock_core.maker import GRAD, OpInfo, OpMaker, Slot
from oarlock_core.operator import Operator, Scope, operator
from oarlock_core.pool import DevicePool
from oarlock_core.program import EMPTY_NAME, Block, Op, Program, Variable, VarKind
from oarlock_core.registry import Registry, register
from oarlock_core.sizes import derive, is_static, likely, require
from oarlock_core.spec import Call, KernelSpec, kernel_spec
from oarlock_core.stopping import check_stop
from oarlock_core.values import TensorType, Value, constant, table

__all__ = [
    "ALL_DTYPES",
    "COMPLEX",
    "EMPTY_NAME",
    "FLOATS",
    "GRAD",
    "INTEGERS",
    "USUAL_DTYPES",
    "Array",
    "AttrType",
    "Attribute",
    "Block",
    "BoundCall",
    "Call",
    "Device",
    "DeviceInfo",
    "DevicePool",
    "DeviceType",
    "EngineType",
    "FallbackError",
    "FallbackWarning",
    "GradContext",
    "GradOps",
    "HostDevice",
    "Kernel",
    "KernelFactory",
    "KernelKey",
    "KernelSpec",
    "Layout",
    "ModelReader",
    "ModelWriter",
    "OarlockError",
    "OarlockWarning",
    "Op",
    "OpInfo",
    "OpMaker",
    "OpRole",
    "Operator",
    "OperatorFamily",
    "Pass",
    "Place",
    "Program",
    "Registry",
    "Scope",
    "Slot",
    "Tensor",
    "TensorType",
    "TypedAttr",
    "Value",
    "VarKind",
    "Variable",
    "attr_variables",
    "blame",
    "check_stop",
    "collect",
    "constant",
    "default_grad_maker",
    "derive",
    "dtype_name",
    "empty_grad_maker",
    "fork_lock",
    "hookimpl",
    "is_static",
    "kernel_spec",
    "likely",
    "operator",
    "register",
    "require",
    "suggest",
    "table",
]
