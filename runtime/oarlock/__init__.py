"""Oarlock: an operator runtime in which every operator, kernel, device and model format is a plugin.

The names here, with the modules `ops`, `testing`, `proto`, `examples` and `extend`, are the whole public API. Some,
such as `append_backward`, are lent by a plugin, which is imported when the name is first used.
"""

import typing as _typing

from oarlock import ops as ops
from oarlock._cache import cache_dir as cache_dir
from oarlock._cache import make_cache_folder as make_cache_folder
from oarlock._cache import read_cached as read_cached
from oarlock._cache import write_cached as write_cached
from oarlock._compiler.engine_interface import Engine as Engine
from oarlock._compiler.engine_interface import Subgraph as Subgraph
from oarlock._compiler.placement import KernelUse as KernelUse
from oarlock._compiler.report import OpPlacement as OpPlacement
from oarlock._compiler.report import Survey as Survey
from oarlock._compiler.report import Transfer as Transfer
from oarlock._compiler.rewriter import Rewriter as Rewriter
from oarlock._cores import usable_cores as usable_cores
from oarlock._files import write_whole as write_whole
from oarlock._functions.builder import Builder as Builder
from oarlock._functions.builder import Traced as Traced
from oarlock._loading import load as load
from oarlock._loading import save as save
from oarlock._names import lend_to as _lend_to
from oarlock._queries.check import check as check
from oarlock._queries.installed import available_devices as available_devices
from oarlock._queries.installed import available_engines as available_engines
from oarlock._queries.installed import device_info as device_info
from oarlock._queries.installed import find_device as find_device
from oarlock._queries.installed import find_operator as find_operator
from oarlock._queries.installed import kernel_spec_map as kernel_spec_map
from oarlock._queries.installed import op_info_map as op_info_map
from oarlock._queries.installed import provider as provider
from oarlock._queries.installed import unavailable_devices as unavailable_devices
from oarlock._queries.support import op_kernels as op_kernels
from oarlock._running.observing import Observer as Observer
from oarlock._running.opened import copy_to as copy_to
from oarlock._running.opened import device_pool as device_pool
from oarlock._running.opened import open_device as open_device
from oarlock._running.opened import set_device_pool as set_device_pool
from oarlock._running.profile import Event as Event
from oarlock._running.session import Session as Session
from oarlock._tracing.arguments import int_array as int_array
from oarlock._tracing.arguments import scalar as scalar
from oarlock_core import *  # noqa: F403

if _typing.TYPE_CHECKING:
    from oarlock._lent import *  # noqa: F403
else:
    __getattr__, __dir__ = _lend_to(globals())
