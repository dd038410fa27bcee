"""Write runtime/oarlock/ops.pyi, from which editors and type checkers know the built-in ops' functions."""

import inspect
import keyword
import textwrap
from pathlib import Path

import oarlock
from op_table import built_in_ops

STUB = Path(__file__).resolve().parent.parent / "runtime" / "oarlock" / "ops.pyi"
HEAD = """\
# `make docs` generates this file from the ops' declarations.
from collections.abc import Callable, Sequence
from typing import Any

# Gradient ops, and those of other packages.
def __getattr__(name: str) -> Callable[..., Any]: ...
"""


def _parameter(parameter: inspect.Parameter) -> str:
    text = str(parameter.replace(default=parameter.empty)).replace("collections.abc.", "")
    return text if parameter.default is parameter.empty else f"{text} = ..."


def _stub(op_type: str) -> str:
    function = getattr(oarlock.ops, op_type)
    parameters = list(inspect.signature(function).parameters.values())
    lines, kinds = list(map(_parameter, parameters)), [parameter.kind for parameter in parameters]
    if inspect.Parameter.KEYWORD_ONLY in kinds and inspect.Parameter.VAR_POSITIONAL not in kinds:
        lines.insert(kinds.index(inspect.Parameter.KEYWORD_ONLY), "*")
    doc = "\n".join(textwrap.fill(line, 112) for line in function.__doc__.replace("\\", "\\\\").splitlines())
    body = textwrap.indent(f'"""{doc}\n"""' if "\n" in doc else f'"""{doc}"""', " " * 4)
    listed = "".join(f"\n    {line}," for line in lines) + "\n" * bool(lines)
    if len(one_line := ", ".join(lines)) + len(op_type) <= 120 - len("def () -> Any:"):
        listed = one_line
    return f"def {op_type}({listed}) -> Any:\n{body}\n"


def render() -> str:
    return HEAD + "\n".join(map(_stub, sorted(built_in_ops() - {*keyword.kwlist})))


if __name__ == "__main__":
    STUB.write_text(render(), encoding="utf-8")
