"""`Program` has a typed method for each line, and for nothing else."""

import inspect

import numpy as np
import pytest

import ccutool
from ccutool.sim.builder.argument_types import Address, Key, Number, Numbers
from ccutool.sim.builder.recorder import LANGUAGES
from ccutool.sim.builder.stubs import STUB, stub_text
from ccutool.sim.engine.calls import syntax_of

WORDS = sorted({word for calls in LANGUAGES for word in calls})


def test_the_methods_are_the_lines():
    methods = {name.rstrip("_") for name in dir(ccutool.Program) if not name.startswith("_")}
    assert methods - {"core", "lines"} == set(WORDS)


@pytest.mark.parametrize("word", WORDS)
def test_each_method_has_its_lines_arguments(word):
    _, *parameters = inspect.signature(
        getattr(ccutool.Program, word.replace("await", "await_"))
    ).parameters.values()
    declared = [syntax_of(calls[word]).signature for calls in LANGUAGES if word in calls]
    keyed = {key for s in declared for key in (*s.keys, *s.flags) if key not in s.positional}
    assert {p.name for p in parameters if p.kind == p.KEYWORD_ONLY} == keyed
    variadic = any(p.kind == p.VAR_POSITIONAL for p in parameters)
    assert variadic == any(s.variadic for s in declared)
    by_position = [p.name for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD]
    if len(declared) == 1:
        assert by_position == declared[0].positional
    elif not variadic:
        assert len(by_position) == max(len(s.positional) for s in declared)


def test_the_stub_is_current():
    """To renew it: python -m ccutool.sim.builder.stubs"""
    assert STUB.read_text() == stub_text()


@pytest.mark.parametrize("word", WORDS)
def test_each_method_has_a_description(word):
    assert getattr(ccutool.Program, word.replace("await", "await_")).__doc__


@pytest.mark.parametrize(
    ("method", "parameter", "annotation", "default"),
    [
        ("allreduce", "count", Number | None, None),
        ("allreduce", "dtype", Key | None, None),
        ("allreduce", "commit", bool, False),
        ("alltoallv", "send_counts", Numbers | None, None),
        ("cross_set", "mode", Number, inspect.Parameter.empty),
        ("free", "names", Address, inspect.Parameter.empty),
        ("alloc", "size", Number | None, None),
    ],
)
def test_parameters_have_types_and_defaults(method, parameter, annotation, default):
    found = inspect.signature(getattr(ccutool.Program, method)).parameters[parameter]
    assert (found.annotation, found.default) == (annotation, default)


def test_mistakes_are_refused_at_once():
    program = ccutool.Program()
    with pytest.raises(AttributeError, match="did you mean 'allreduce'"):
        program.alreduce()
    with pytest.raises(TypeError, match="did you mean 'count'"):
        program.allreduce(cont=3)
    with pytest.raises(ccutool.CcuToolError, match="needs its handle"):
        program.commit()
    assert program.lines() == []


def test_every_spelling_of_a_scenario_works():
    program = ccutool.Program()
    program.GetBlockIdx()
    program.sync_all("mix")
    program.wait(index=1)
    program.callback("t0", present=False)
    program.alltoallv(send_counts=np.array([1, 2]), commit=np.True_, name="a")
    assert program.lines() == [
        "get_block_idx",
        "sync_all mix",
        "wait index=1",
        "callback t0 present=False",
        "alltoallv send_counts=1,2 commit name=a",
    ]
