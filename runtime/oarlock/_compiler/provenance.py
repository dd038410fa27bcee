"""Which package each foreign op of a program comes from. A file's record of that is untrusted, so it is quoted."""

from __future__ import annotations

import warnings

from oarlock_core.catalog import Plugin
from oarlock_core.errors import OarlockError, OarlockWarning
from oarlock_core.program import Program
from oarlock_core.registry import Registry, canonical


def _op_types(program: Program) -> list[str]:
    return sorted({op.type for block in program.blocks for op in block.ops})


def _owners(program: Program, registry: Registry) -> dict[str, Plugin]:
    return {name: registry.operators.owner(name) for name in _op_types(program)}


def _recorded(program: Program, op_type: str) -> str:
    source = program.providers.get(op_type)
    return f"{op_type!r} (from the package {source[0]!r}, version {source[1]!r})" if source else repr(op_type)


def installed_providers(program: Program, registry: Registry) -> dict[str, tuple[str, str]]:
    """Return what to record. An op from `oarlock.register` has no version, and no package to name."""
    owners = _owners(program, registry).items()
    return {name: (by.package, by.version) for name, by in owners if by.version and by.package != "oarlock"}


def check_providers(program: Program, registry: Registry) -> None:
    """Raise `OarlockError` unless every op is installed, and from the package that the program names.

    Another version of that package gets a warning.
    """
    if unknown := [name for name in _op_types(program) if name not in registry.operators]:
        shown = ", ".join(_recorded(program, name) for name in unknown[:500])
        rest = f" and {len(unknown) - 500} more" * (len(unknown) > 500)
        advice = "install the package that has one, or start writing it with `oarlock new op NAME --from MODEL`"
        raise OarlockError(f"no installed plugin has these ops: {shown}{rest}{registry.operators.caveat()}; {advice}")
    owners = {name: owner for name, owner in _owners(program, registry).items() if name in program.providers}
    for name, owner in owners.items():
        if owner.version and canonical(program.providers[name][0]) != canonical(owner.package):
            raise OarlockError(
                f"it needs the op {_recorded(program, name)}, but the installed one is from {owner.package!r}; if they "
                "compute the same, use `oarlock.load(path, any_provider=True)`, and save the model again"
            )
    changed = [
        f"{_recorded(program, name)} is now {f'version {owner.version!r}' if owner.version else 'a registered op'}"
        for name, owner in owners.items()
        if program.providers[name][1] != owner.version
    ]
    if changed:
        warnings.warn(f"the model's results may differ: the op {'; '.join(changed)}", OarlockWarning, stacklevel=1)
