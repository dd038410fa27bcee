"""The core stands alone, and the packages import each other one way."""

import ast
import graphlib
import inspect
import textwrap

import oarlock_core
from support import ROOT, python

PACKAGES = [
    path.parent for pattern in ("*/oarlock*", "plugins/*/oarlock*") for path in ROOT.glob(f"{pattern}/__init__.py")
]

CORE_ALONE = """
    import sys
    import numpy as np
    import oarlock_core as core

    @core.operator
    def triple(op):
        op.input("X", "A tensor.")
        op.output("Out", "Three times it.").like("X")
        op.attr("offset", float, "Added last.").default(0.0)

    def bind(call):
        (x,), (out,) = (map(core.HostDevice.view, tensors) for tensors in (call.inputs, call.outputs))
        return lambda: np.add(3 * x, call.args["offset"], out=out)

    class Plugin:
        OARLOCK_API = 1

        @core.hookimpl
        def oarlock_operators(self):
            return [triple]

        @core.hookimpl
        def oarlock_device_types(self):
            return [core.DeviceType("mine", lambda: [core.DeviceInfo("Mine")], core.HostDevice)]

        @core.hookimpl
        def oarlock_kernels(self, backend):
            return [core.Kernel("triple", bind, ["float32"])]

    triple.derive_spec()
    registry = core.Registry([("mine", Plugin())], installed=False)
    device = core.DevicePool(registry.device_types["mine"].open).get(core.Place("mine"))
    attrs = registry.operators["triple"].info.check_attrs({"offset": 1})
    x = device.upload(np.float32([1, 2]))
    (out,) = registry.kernels("mine").run(device, registry.specs["triple"], x, offset=attrs["offset"])
    print(out.numpy().tolist(), *{name.split(".")[0] for name in sys.modules if name.startswith(("oarlock", "google"))})
"""


def test_the_core_alone_runs_a_kernel():
    done = python("-c", textwrap.dedent(CORE_ALONE))
    assert done.stdout.strip() == "[4.0, 7.0] oarlock_core", done.stderr


def test_the_registry_can_be_inspected():
    assert "operators" in dict(inspect.getmembers(oarlock_core.Registry))


def test_the_core_is_small():
    assert sum(len(path.read_text().splitlines()) for path in ROOT.glob("core/**/*.py")) <= 3000


def test_no_import_is_part_of_a_circle():
    """Imports inside functions, and those for annotations, count too."""
    files = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for package in PACKAGES
        for path in package.rglob("*.py")
        if "templates" not in path.parts
    }
    assert {"oarlock_core.factory", "oarlock._running.session", "oarlock_opencl.plugin"} <= files.keys()

    def imported(node):
        if isinstance(node, ast.ImportFrom):
            return [name if (name := f"{node.module}.{alias.name}") in files else node.module for alias in node.names]
        return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []

    graph = {
        module: {name for node in ast.walk(ast.parse(path.read_text())) for name in imported(node)} & files.keys()
        for module, path in files.items()
    }
    graphlib.TopologicalSorter(graph).prepare()
