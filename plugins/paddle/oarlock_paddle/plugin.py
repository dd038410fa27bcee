"""The plugin's entry point."""

from __future__ import annotations

import oarlock

OARLOCK_API = 1


@oarlock.hookimpl
def oarlock_operator_families() -> list[oarlock.OperatorFamily]:
    from oarlock_paddle.families import FAMILIES

    return FAMILIES


@oarlock.hookimpl
def oarlock_model_readers() -> list[oarlock.ModelReader]:
    from oarlock_paddle.reader import read

    return [oarlock.ModelReader("paddle", read, (".pdiparams", ".json", ".pdmodel"))]


@oarlock.hookimpl
def oarlock_model_writers() -> list[oarlock.ModelWriter]:
    from oarlock_paddle.writer import files

    return [oarlock.ModelWriter("paddle", files, is_default=True)]


@oarlock.hookimpl
def oarlock_op_aliases() -> dict[str, str]:
    """Paddle's kernel names, which its deny lists accept, are those of its PIR ops."""
    from oarlock_paddle.pir.rules import Row
    from oarlock_paddle.pir.translation import RULES

    rows = {name: rule.op_type for name, rule in RULES.items() if isinstance(rule, Row)}
    return {"full": "fill_constant", "arange": "range", **rows}


@oarlock.hookimpl
def oarlock_commands() -> list[object]:
    from oarlock_paddle.commands import exec_script

    return [exec_script]
