"""Faulty plugins, really installed beside the good ones."""

import json
import textwrap

import pytest

import oarlock
from support import DIGITS, install, python, write_plugin

HEAD = "import numpy as np\nimport oarlock\nOARLOCK_API = 1\n"
CLAIM = """
    @oarlock.hookimpl
    def oarlock_operators():
        return [oarlock.operator(lambda op: None, name="disputed")]

    @oarlock.hookimpl
    def oarlock_commands():
        import click
        return [click.Command("contested")]

    @oarlock.hookimpl
    def oarlock_kernels(backend):
        return [oarlock.Kernel.from_numpy("erf", np.abs, ["float32"])] if backend == "wrong" else []
"""
PLUGINS = {
    "crashes": "raise RuntimeError('no driver')",
    "exits": "raise SystemExit(3)",
    "wraps": """
    @oarlock.hookimpl(wrapper=True)
    def oarlock_operators():
        return (yield)
    """,
    "future": "OARLOCK_API = 2",
    "raises": """
        @oarlock.hookimpl
        def oarlock_operators():
            raise KeyError("oops")
    """,
    "misspells": """
        @oarlock.hookimpl
        def oarlock_operator():
            return []
    """,
    "mistypes": """
        @oarlock.hookimpl
        def oarlock_device_types():
            return ["gpu"]
    """,
    "halved": """
        @oarlock.hookimpl
        def oarlock_device_types():
            found = lambda: [oarlock.DeviceInfo("")]
            return [oarlock.DeviceType("halved", found, oarlock.HostDevice, host_memory=True)]

        @oarlock.hookimpl
        def oarlock_kernels(backend):
            raise ImportError("no compiler")
    """,
    "families": """
        def family(name, covers=None, kernel=False):
            def declare():
                op = oarlock.operator(lambda op: op.output("Out", ""), name=name)
                if kernel:
                    op.kernel("reference")(lambda: np.zeros(1))
                return [op]
            return oarlock.OperatorFamily(lambda op_type: op_type == (covers or name), declare)

        @oarlock.hookimpl
        def oarlock_operator_families():
            failing = oarlock.OperatorFamily("lost".__eq__, lambda: 1 / 0)
            return [family("kept"), family("disputed"), family("stray", "other"), family("own", kernel=True), failing]
    """,
    "first": CLAIM,
    "second": CLAIM,
    "unruly": """
        import sys, click
        print("hello")
        hook, found = oarlock.hookimpl, lambda: ["a card"]

        @hook
        def oarlock_passes(): sys.exit("giving up")
        @hook
        def oarlock_op_list(place): return {"relu": 5}
        @hook
        def oarlock_op_aliases(): return {1: 2}
        @hook
        def oarlock_derived_operators(): return "abc"
        @hook
        def oarlock_model_writers(): return [oarlock.ModelWriter(None, None)]
        @hook
        def oarlock_model_readers():
            return [oarlock.ModelReader("a", lambda path: sys.exit(4)), oarlock.ModelReader("b", lambda path: 7)]
        @hook
        def oarlock_commands(): return [click.Command("plugins")]
        @hook
        def oarlock_device_types():
            return [oarlock.DeviceType("quits", sys.exit, None, host_memory=True, priority=99),
                    oarlock.DeviceType("vague", found, None)]
        @hook
        def oarlock_kernels(backend):
            return [oarlock.Kernel("relu", None, ["float32"] if backend == "vague" else None)]
        @hook
        def oarlock_operators():
            op = oarlock.operator(lambda op: op.output("Out", ""), name="faulty")
            op.signature(lambda: 1 / 0)
            return [op]
    """,
    "wrong": """
        def absent():
            raise oarlock.OarlockError("no card is plugged in")

        @oarlock.hookimpl
        def oarlock_device_types():
            found = lambda: [oarlock.DeviceInfo("[bold]x\\x1b[0m")]
            return [oarlock.DeviceType("wrong", found, oarlock.HostDevice, host_memory=True),
                    oarlock.DeviceType("absent", absent, oarlock.HostDevice)]

        @oarlock.hookimpl
        def oarlock_kernels(backend):
            return [oarlock.Kernel.from_numpy("relu", np.abs, ["float32"]),
                    oarlock.Kernel.from_numpy("sigmoid", np.ravel, ["float32"])] if backend == "wrong" else []
    """,
}


@pytest.fixture(scope="module")
def cli(tmp_path_factory):
    sources, site = tmp_path_factory.mktemp("sources"), tmp_path_factory.mktemp("site")
    for name, code in PLUGINS.items():
        write_plugin(sources / name, f"plugin_{name}", HEAD + textwrap.dedent(code), f"plugin-{name}")
    install(site, *sources.iterdir())
    return lambda *args: python("-m", "oarlock", *args, path=site)


def test_each_fault_is_explained(cli):
    problems = {row["package"]: "; ".join(row["problems"]) for row in json.loads(cli("plugins", "--json").stdout)}
    assert "RuntimeError: no driver" in problems["plugin-crashes"]
    assert "not loaded: its oarlock_operators is a wrapper" in problems["plugin-wraps"]
    assert "SystemExit" in problems["plugin-exits"]
    assert "OARLOCK_API is 2, and this Oarlock offers 1" in problems["plugin-future"]
    assert "oarlock_operators failed: KeyError" in problems["plugin-raises"]
    assert "did you mean 'oarlock_operators'" in problems["plugin-misspells"]
    assert "expected DeviceType objects, found a str" in problems["plugin-mistypes"]
    assert "'disputed' is claimed by" in problems["plugin-first"]
    assert "command 'contested' is claimed by" in problems["plugin-second"]
    assert all("wrong kernel 'erf' is claimed by" in problems[name] for name in ("plugin-first", "plugin-second"))
    for hook in "passes", "op_list", "op_aliases", "derived_operators", "model_writers", "kernels":
        assert f"oarlock_{hook} failed" in problems["plugin-unruly"]
    assert "the command 'plugins' is Oarlock's own" in problems["plugin-unruly"]
    assert problems["oarlock"] == problems["oarlock-cpu"] == ""


def test_a_faulty_family_of_operators_is_left_out(cli):
    (row,) = (row for row in json.loads(cli("plugins", "--json").stdout) if row["package"] == "plugin-families")
    assert row["contributes"] == {"ops": ["kept"]}
    for cause in "'stray' is not covered", "'own' has a kernel spec", "ZeroDivisionError", "'disputed' is claimed by":
        assert cause in "; ".join(row["problems"])


def test_everything_else_works(cli):
    done = cli("run", DIGITS / "model", "--device", "reference")
    assert done.returncode == 0 and "float32[1, 10]" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        (["--help"], "conform"),
        (["describe", "relu"], "reference"),
        (["describe", "faulty"], "plugin-unruly"),
        (["check", DIGITS / "model"], "cpu"),
        (["diff", DIGITS / "model", "--device", "reference"], "reference"),
    ],
    ids=["help", "describe", "describe a faulty op", "check", "diff"],
)
def test_every_command_works(cli, arguments, shown):
    done = cli(*arguments)
    assert done.returncode == 0 and shown in done.stdout, done.stderr


def test_a_disputed_command_is_an_error_that_names_both(cli):
    done = cli("contested")
    assert done.returncode == 2 and "plugin-first" in done.stderr and "plugin-second" in done.stderr


def test_a_disputed_name_is_an_error_that_names_both(cli):
    done = cli("describe", "disputed")
    assert done.returncode == 2 and "plugin-first" in done.stderr and "plugin-second" in done.stderr


def test_devices_says_why_one_is_unavailable_and_keeps_text_as_text(cli):
    listed = cli("devices").stdout
    assert "unavailable: no card is plugged in" in listed and r"[bold]x\x1b[0m" in listed
    assert "no card is plugged in" in cli("run", DIGITS / "model", "--device", "absent").stderr


def test_conformance_finds_wrong_values_and_shapes(cli):
    done = cli("conform", "--device", "wrong", "--only", "relu", "--only", "sigmoid", "--only", "swish")
    assert done.returncode == 1
    assert "kernel relu, float32, sample 1: " in done.stdout and "are wrong" in done.stdout
    assert "returned float32[129], expected float32[3, 43]" in done.stdout
    assert "swish" not in done.stdout


def test_importing_oarlock_loads_no_plugin():
    code = "import sys, oarlock; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = python("-c", code).stdout.split()
    assert {name for name in loaded if name.startswith("oarlock")} == {"oarlock", "oarlock_core"}
    assert not {"google", "llvmlite", "click", "rich"} & set(loaded)


def test_the_reference_device_does_not_load_the_compiler():
    code = "import sys, oarlock; oarlock.Session(oarlock.load(sys.argv[1]), 'reference'); print(*sys.modules)"
    loaded = python("-c", code, DIGITS / "model").stdout.split()
    assert "oarlock_ops" in loaded and not {"llvmlite"} & set(loaded)


def test_registering_a_faulty_plugin_raises_and_changes_nothing():
    with pytest.raises(oarlock.OarlockError, match="OARLOCK_API is None"):
        oarlock.register(object(), "faulty")
    with pytest.raises(oarlock.OarlockError, match=r"unknown op 'no_such_op'$"):
        _ = oarlock.ops.no_such_op


def test_registering_a_taken_name_is_refused():
    with pytest.raises(oarlock.OarlockError, match="'relu' is claimed by"):
        oarlock.register(oarlock.operator(lambda op: None, name="relu"))
    assert oarlock.ops.relu(-1.0) == 0


def test_a_device_whose_own_plugin_fails_to_list_its_kernels_is_refused(cli):
    done = cli("run", DIGITS / "model", "--device", "halved")
    assert done.returncode == 2 and "oarlock_kernels of plugin-halved (extra) failed" in done.stderr
