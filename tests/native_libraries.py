"""Compiles operator libraries for the tests in native/."""

import subprocess

import oarlock_native

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]


def compile_library(source, target, compiler=("cc", "-std=c99"), language="c"):
    flags = ["-shared", "-fPIC", f"-I{oarlock_native.include_dir()}"]
    subprocess.run([*compiler, *flags, "-x", language, "-", "-o", target, "-lm"], input=source, text=True, check=True)
    return target
