"""What a process puts off, or holds back, on the way to its first result."""

import gc

import pytest

import oarlock
from oarlock_core.registry import Registry
from support import DIGITS, python


def named(name, since=0):
    return oarlock.operator(lambda op: op.output("Out", "A number."), name=name, since=since)


class Families:
    OARLOCK_API = 1

    def __init__(self, *families):
        self.families, self.declared = families, []

    @oarlock.hookimpl
    def oarlock_operator_families(self):
        def family(ops):
            types = {op.type for op in ops}
            return oarlock.OperatorFamily(types.__contains__, lambda: self.declared.append(ops[0].type) or ops)

        return map(family, self.families)


def test_a_family_is_declared_once_and_only_when_needed():
    plugin = Families([named("a"), named("b")], [named("c")])
    registry = Registry([("mine", plugin)], installed=False)
    assert not [*registry.specs] and plugin.declared == []
    assert [registry.operators[name].type for name in "ba"] == ["b", "a"] and plugin.declared == ["a"]
    assert [*registry.operators] == ["a", "b", "c"] and plugin.declared == ["a", "c"]


def test_an_op_means_the_same_whatever_was_asked_before():
    ours, theirs = Families([named("a"), named("b"), named("c", 1)]), Families([named("b")], [named("c", 2)])
    operators = Registry([("ours", ours), ("theirs", theirs)], installed=False).operators
    assert operators["a"].type == "a" and operators["c"].since == 2
    assert operators.select("c", {"op_version": 1}).since == 1
    with pytest.raises(oarlock.OarlockError, match="'b' is claimed by ours and theirs"):
        operators["b"]


class Hooks:
    OARLOCK_API = 1

    def __init__(self, **hooks):
        vars(self).update({name: oarlock.hookimpl(hook) for name, hook in hooks.items()})


def test_another_plugin_may_derive_an_op_from_a_familys():
    deriving = Hooks(oarlock_derived_operators=lambda operators: [named(f"{op.type}_traced") for op in operators])
    registry = Registry([("ours", Families([named("a")])), ("theirs", deriving)], installed=False)
    assert registry.operators["a_traced"].type == "a_traced" and [*registry.operators] == ["a", "a_traced"]
    assert not any(plugin.problems for plugin in registry.plugins)


def test_a_family_that_cannot_say_what_it_covers_stops_no_other():
    faulty = Hooks(oarlock_operator_families=lambda: [oarlock.OperatorFamily(lambda name: name[9], list)])
    registry = Registry([("faulty", faulty), ("ours", Families([named("a")]))], installed=False)
    assert registry.operators["a"].type == "a" and "IndexError" in registry.plugins[0].problems[0]


def test_a_family_may_look_up_another():
    def declare():
        return [named("a" + registry.operators["b"].type)]

    asking, later = (
        Hooks(oarlock_operator_families=lambda: [oarlock.OperatorFamily(bool, declare)]),
        Families([named("b")]),
    )
    registry = Registry([("asking", asking), ("later", later)], installed=False)
    assert [*registry.operators] == ["ab", "b"] and later.declared == ["b"]


def test_a_sessions_warning_names_its_caller():
    with pytest.warns(oarlock.FallbackWarning) as caught:
        oarlock.Session(oarlock.load(DIGITS / "model"), "cpu", deny=["softmax"])
    assert caught[0].filename == __file__


@pytest.mark.parametrize("name", ["atanh", "atanh_grad"])
def test_a_clash_with_an_op_that_is_not_declared_yet_is_refused(name):
    done = python("-c", f"import oarlock; oarlock.register(oarlock.operator(lambda op: None, name={name!r}))")
    assert f"the op {name!r} is claimed by" in done.stderr


def test_a_model_has_only_its_own_families_imported():
    code = f"import oarlock, sys; oarlock.Session(oarlock.load({str(DIGITS / 'model')!r})); print(*sys.modules)"
    modules = python("-c", code).stdout.split()
    assert "oarlock_paddle.operators.convolution" in modules and "oarlock_paddle.operators.proposals" not in modules


@pytest.mark.parametrize("is_on", [False, True])
def test_the_garbage_collector_is_left_as_it_was(is_on):
    (gc.enable if is_on else gc.disable)()
    try:
        oarlock.Session(oarlock.load(DIGITS / "model"), "reference")
        assert gc.isenabled() == is_on
        with pytest.raises(oarlock.OarlockError):
            oarlock.load(DIGITS / "absent")
        assert gc.isenabled() == is_on
    finally:
        gc.enable()
