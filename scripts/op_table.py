"""Write docs/ops.md, as `oarlock ops --format markdown` prints it."""

from pathlib import Path

import oarlock_paddle.plugin
import oarlock_tools
import oarlock_training.plugin

PAGE = Path(__file__).resolve().parent.parent / "docs" / "ops.md"
# OpenCL is left out because its dtypes depend on the local driver.
DEVICES = ["reference", "cpu", "xpu:0", "xpu:1"]
HEAD = """\
# Operators

The built-in ops, with the dtypes in which each runs without fallback. `make docs` generates this page with
`oarlock ops --format markdown`. For OpenCL, whose list depends on the driver, run `oarlock ops --device opencl`.
That command lists the `*_grad` ops too, and `oarlock describe OP` gives an op's slots, attributes and kernels.

Floats are bfloat16, float16, float32 and float64. Integers have 8, 16, 32 or 64 bits, with or without a sign.

"""


def built_in_ops() -> set[str]:
    paddles = [op for family in oarlock_paddle.plugin.oarlock_operator_families() for op in family.declare()]
    return {op.type for op in (*paddles, *oarlock_training.plugin.oarlock_operators())}


def render() -> str:
    return HEAD + oarlock_tools.ops(DEVICES, only=built_in_ops()).markdown()


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
