"""Every kernel compiles for macOS on arm64, and calls no function there, such as `memset_pattern16`."""

from support import python

CHECK = r"""
import contextlib, re, sys
from llvmlite import binding

binding.get_process_triple, platform, sys.platform = lambda: "arm64-apple-darwin", sys.platform, "darwin"
from oarlock_cpu import host
sys.platform = platform

import numpy, oarlock
from oarlock import examples
from oarlock_cpu import compiler, loading, plugin
from oarlock_cpu.device import Memory
from oarlock_cpu.walk import walk
from oarlock_lang import plugin as portable

assert (host.LANES, host.DOT_TERMS) == (4, 4)
device, sources = oarlock.open_device("cpu"), {}
loading.look_ahead = lambda *args: None
device.compile_all = lambda found: [sources.update({x.name: x}) or device.programs.update({x.name: 0}) for x in found]
device.link_steps = lambda *args: int
device.allocate = lambda nbytes: Memory.of(numpy.zeros(nbytes + host.SLACK, "uint8"))
device.ready([walk(1, 0, *[0] * 7)])
trial, specs = examples.Trial("cpu"), oarlock.kernel_spec_map()
for name in {kernel.name for kernel in [*plugin.oarlock_kernels("cpu"), *portable.oarlock_kernels("portable")]}:
    for example in examples.spec_samples(specs[name]):
        for dtype in ("float32", "int64", "uint8") if name.startswith(("arg_", "integer_")) else ["float32"]:
            with contextlib.suppress(oarlock.OarlockError):  # nothing runs, so a size that is read back is 0
                trial.try_out(example.lower(dtype, fed=1)).run()

binding.initialize_all_targets(), binding.initialize_all_asmprinters()
machine, called = compiler.target_machine(host.TRIPLE, host.CPU), set()
for source in sources.values():
    # llvmlite assembles only for its own processor, so an inline instruction becomes an empty one.
    plain = re.sub(r'(asm sideeffect )"[^"]*"', r'\1""', source.text)
    called |= set(re.findall(r"\sbl?\s+_(\w+)", machine.emit_assembly(compiler.optimized(plain, machine))))
assert not called, called
print(*sources)
"""


def test_every_kernel_compiles(tmp_path, monkeypatch):
    monkeypatch.setenv("OARLOCK_CACHE_DIR", str(tmp_path))
    done = python("-c", CHECK)
    assert done.returncode == 0, done.stderr[-3000:]
    assert len(done.stdout.split()) > 140 and all(name in done.stdout for name in ("arg_max", "integer_product"))
