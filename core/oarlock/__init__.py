"""Oarlock: an operator runtime in which every operator, kernel, device and model format is a plugin.

The names below, with the modules `oarlock.ops`, `oarlock.proto` and `oarlock.testing`, are the whole public API.
"""

from oarlock import ops
from oarlock.cache import cache_dir, make_cache_folder, read_cached, write_cached
from oarlock.compiler.placement import KernelUse
from oarlock.compiler.report import OpPlacement, Survey, Transfer
from oarlock.devices.device import Device, DeviceInfo, DeviceType, HostDevice, Layout, Place, Tensor
from oarlock.devices.pool import DevicePool
from oarlock.dtypes import ALL_DTYPES, COMPLEX, FLOATS, INTEGERS, Array, dtype_code, dtype_from_code
from oarlock.errors import FallbackError, FallbackWarning, OarlockError, OarlockWarning, blame, suggest
from oarlock.files import write_whole
from oarlock.kernels.arguments import int_array, scalar
from oarlock.kernels.engine import Engine, EngineType, Subgraph
from oarlock.kernels.factory import BoundCall, Kernel
from oarlock.kernels.graph import Call
from oarlock.kernels.keys import KernelKey, Library, OpKernelType
from oarlock.kernels.operator import Operator, Scope, operator
from oarlock.kernels.pullback import pull_back
from oarlock.kernels.rewriting import Pass, Rewriter
from oarlock.kernels.sizes import derive, is_static, likely, require
from oarlock.kernels.spec import KernelSpec, Transforms, kernel_spec
from oarlock.kernels.values import TensorType, Value, constant, table
from oarlock.locks import fork_lock
from oarlock.opmaker.attributes import Attribute, AttrType, OpRole, TypedAttr, attr_variables
from oarlock.opmaker.maker import GRAD, OpInfo, OpMaker, Slot
from oarlock.plugins.hooks import GradientOps, ModelReader, ModelWriter, collect, hookimpl
from oarlock.plugins.registry import register
from oarlock.program.makers import GradContext, GradOps, default_grad_maker, empty_grad_maker
from oarlock.program.model import EMPTY_NAME, Block, Op, Program, Variable, VarKind
from oarlock.program.protobuf import from_desc
from oarlock.queries.installed import (
    available_devices,
    available_engines,
    device_info,
    find_device,
    kernel_spec_map,
    op_info_map,
    provider,
    unavailable_devices,
)
from oarlock.queries.support import op_kernels, supported_ops
from oarlock.queries.survey import check
from oarlock.runtime.cores import usable_cores
from oarlock.runtime.loading import load, parse_op, save, serialize_op, to_desc
from oarlock.runtime.opened import copy_to, device_pool, open_device, set_device_pool
from oarlock.runtime.profile import Event
from oarlock.runtime.session import Session
from oarlock.stopping import check_stop
from oarlock.tracing.backward import append_backward, make_grad_op_descs, make_grad_ops
from oarlock.tracing.builder import Builder, Traced
from oarlock.tracing.functions import grad, value_and_grad

__all__ = [
    "ALL_DTYPES",
    "COMPLEX",
    "EMPTY_NAME",
    "FLOATS",
    "GRAD",
    "INTEGERS",
    "Array",
    "AttrType",
    "Attribute",
    "Block",
    "BoundCall",
    "Builder",
    "Call",
    "Device",
    "DeviceInfo",
    "DevicePool",
    "DeviceType",
    "Engine",
    "EngineType",
    "Event",
    "FallbackError",
    "FallbackWarning",
    "GradContext",
    "GradOps",
    "GradientOps",
    "HostDevice",
    "Kernel",
    "KernelKey",
    "KernelSpec",
    "KernelUse",
    "Layout",
    "Library",
    "ModelReader",
    "ModelWriter",
    "OarlockError",
    "OarlockWarning",
    "Op",
    "OpInfo",
    "OpKernelType",
    "OpMaker",
    "OpPlacement",
    "OpRole",
    "Operator",
    "Pass",
    "Place",
    "Program",
    "Rewriter",
    "Scope",
    "Session",
    "Slot",
    "Subgraph",
    "Survey",
    "Tensor",
    "TensorType",
    "Traced",
    "Transfer",
    "Transforms",
    "TypedAttr",
    "Value",
    "VarKind",
    "Variable",
    "append_backward",
    "attr_variables",
    "available_devices",
    "available_engines",
    "blame",
    "cache_dir",
    "check",
    "check_stop",
    "collect",
    "constant",
    "copy_to",
    "default_grad_maker",
    "derive",
    "device_info",
    "device_pool",
    "dtype_code",
    "dtype_from_code",
    "empty_grad_maker",
    "find_device",
    "fork_lock",
    "from_desc",
    "grad",
    "hookimpl",
    "int_array",
    "is_static",
    "kernel_spec",
    "kernel_spec_map",
    "likely",
    "load",
    "make_cache_folder",
    "make_grad_op_descs",
    "make_grad_ops",
    "op_info_map",
    "op_kernels",
    "open_device",
    "operator",
    "ops",
    "parse_op",
    "provider",
    "pull_back",
    "read_cached",
    "register",
    "require",
    "save",
    "scalar",
    "serialize_op",
    "set_device_pool",
    "suggest",
    "supported_ops",
    "table",
    "to_desc",
    "unavailable_devices",
    "usable_cores",
    "value_and_grad",
    "write_cached",
    "write_whole",
]
