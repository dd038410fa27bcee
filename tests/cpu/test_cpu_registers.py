"""The innermost loop of each register tile, as it is compiled for each kind of processor, keeps off the stack."""

import pytest

from support import python

CHECK = r"""
import re, sys
import numpy as np
from oarlock_cpu import host

triple, cpu, host.LANES, host.REGISTERS = *sys.argv[1:3], *map(int, sys.argv[3:])
host.TILES, host.HAS_AVX512 = host.TILES_BY_REGISTERS[host.REGISTERS], host.LANES == 16
host.IS_X86 = triple.startswith("x86")
host.VECTOR_REGISTER = {16: "v", 8: "", 4: "w"}[host.LANES]

import oarlock
from oarlock import lang, ops
from oarlock_cpu import compiler

device, sources = oarlock.open_device("cpu"), []
device.renderer = lang.LlvmRenderer(host.LANES, 4 * host.LANES, masks=host.HAS_AVX512, overreads=True)
device.link = lambda launches, threads: sources.extend(device.source(x) for each in launches for x in each) or int
with oarlock.Builder() as builder:
    x = builder.input("x", (1, 16, 9, 9))
    for vectors in host.TILES:
        for side in 1, 3:
            weight = np.ones((vectors * host.LANES, 16, side, side), "f")
            builder.output(ops.hard_swish(ops.conv2d(x, weight)))
        builder.output(ops.conv2d(ops.slice(x, axes=[1], starts=[0], ends=[3]), np.ones((len(weight), 3, 3, 3), "f")))
    host.PAIRS = host.HAS_AVX512
    for columns in 96, 128:
        weight = np.random.default_rng(0).normal(size=(144, columns)).astype("f")
        builder.output(ops.hard_swish(ops.matmul_v2(ops.reshape2(ops.concat([x] * 4), shape=[36, 144]), weight)))
oarlock.Session(builder.program, "cpu").run({"x": np.ones((1, 16, 9, 9), "f")})

compiler.llvm.initialize_all_targets(), compiler.llvm.initialize_all_asmprinters()
machine, loops = compiler.target_machine(triple, cpu), 0
for source in {x for x in sources if "copy" not in x.name}:
    module = compiler.optimized(source.text, machine)
    for block in re.split(r"^\.LBB\w+:", machine.emit_assembly(module), flags=re.M):
        body = re.split(r"^\s+(?:j\w+|b\.\w+|cb\w+)\s", block, flags=re.M)[0]
        is_thin = "thin" in source.name and len(re.findall(r"fmadd|fmla", body)) >= 72
        if len(re.findall(r"fmadd|fmla|mulps", body)) >= 8 and (re.search("prefetch|prfm", body) or is_thin):
            loops += 1
            assert not re.search(r"[xyz]mm.*%rsp|%rsp.*[xyz]mm|[qs]\d+, \[sp", body), body
print(loops)
"""


@pytest.mark.parametrize(
    "target",
    [
        ("x86_64-linux-gnu", "x86-64-v4", 16, 32),
        ("x86_64-linux-gnu", "x86-64-v3", 8, 16),
        ("aarch64-linux-gnu", "generic", 4, 32),
    ],
    ids=lambda target: target[1],
)
def test_no_sum_is_spilled(target, tmp_path, monkeypatch):
    monkeypatch.setenv("OARLOCK_CACHE_DIR", str(tmp_path))
    done = python("-c", CHECK, *target)
    assert done.returncode == 0 and int(done.stdout) >= 6, done.stderr[-3000:]
