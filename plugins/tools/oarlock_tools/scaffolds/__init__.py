"""The packages that `oarlock new` writes: `common/`, and then `op/` or `device/`, and then perhaps `kernel/` or
`model/`.

A template's path stands for itself, less `.in`, and with the import package for `MODULE`. Its text may hold `$name`,
`$kind`, `$module` and `$package`.
"""

from __future__ import annotations

import keyword
import os
import re
import tempfile
from importlib import metadata, util
from pathlib import Path
from string import Template

import oarlock
from oarlock import OarlockError
from oarlock_tools.scaffolds.from_model import declaration

# With a name this long, every generated line still fits in 120 columns.
_MAX_LENGTH = 40


def write_package(kind: str, name: str, kernel: bool = False, model: str | None = None) -> str:
    """Write the folder `name` in the current one, whole or not at all, and return the name of its distribution."""
    module = "oarlock_" + name.lower().replace("-", "_")
    package = module.replace("_", "-")
    refusal = f"cannot make the {kind} {name!r}"
    if cause := _misspelt(kind, name) or _taken(kind, name, module, package):
        raise OarlockError(f"{refusal}: {cause}")
    words = {"name": name, "kind": kind, "module": module, "package": package}
    words |= declaration(model, name) if model else {}
    parts = ["common", kind, *["kernel"] * kernel, *["model"] * bool(model)]
    try:
        with tempfile.TemporaryDirectory(prefix=".oarlock-", dir=".") as drafts:
            for folder in (Path(__file__).parent / part for part in parts):
                for template in folder.rglob("*.in"):
                    path = Path(
                        drafts, name, str(template.relative_to(folder).with_suffix("")).replace("MODULE", module)
                    )
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_text(Template(template.read_text(encoding="utf-8")).substitute(words), encoding="utf-8")
            Path(drafts, name).rename(name)
    except OSError as error:
        raise OarlockError(f"{refusal}: cannot write ./{name}: {error.strerror}") from error
    return package


def _misspelt(kind: str, name: str) -> str | None:
    if "/" in name or "\\" in name:
        return "NAME is a name, not a path; run the command in the folder that is to hold the package"
    if not re.fullmatch(r"[A-Za-z0-9]+([-_][A-Za-z0-9]+)*", name):
        return "a name is ASCII letters and digits, with single underscores between them"
    if len(name) > _MAX_LENGTH:
        return f"it has {len(name)} characters, and the limit is {_MAX_LENGTH}"
    if kind == "op":
        called = f"Python could not call it as oarlock.ops.{name}"
        if "-" in name:
            return f"with a hyphen, {called}; try {name.replace('-', '_')}"
        if name[0].isdigit():
            return f"it starts with a digit, so {called}"
        if keyword.iskeyword(name) or name in vars(oarlock.ops).keys() - oarlock.op_info_map().keys():
            return f"it is a keyword or a reserved word, so {called}"
    return None


def _taken(kind: str, name: str, module: str, package: str) -> str | None:
    if os.path.lexists(name):
        return f"./{name} exists already"
    if kind == "op":
        for op_type in sorted({name, f"{name}_grad"} & oarlock.op_info_map().keys()):
            return f"the op {op_type!r} is installed already, from {oarlock.provider(op_type)}"
        if name in oarlock.kernel_spec_map():
            return "a kernel spec of that name is installed already, so the op could have no kernels"
    elif name == "host":
        return "reports use that word for the host's memory"
    elif _is_device(name):
        return "a device of that name is installed already"
    if any(metadata.distributions(name=package)) or util.find_spec(module):
        return f"its package would replace {package} (module {module}), which is installed"
    return None


def _is_device(name: str) -> bool:
    try:
        oarlock.find_device(name)
    except OarlockError as error:
        return not str(error).startswith("unknown device")  # one that is not available still owns its name
    return True
