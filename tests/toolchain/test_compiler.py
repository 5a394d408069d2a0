"""The compiler is found, or its absence is explained."""

import sys
import sysconfig

import pytest

from modelgen.errors import BuildError
from modelgen.toolchain import compile_cached


@pytest.fixture
def no_compiler(monkeypatch, tmp_path):
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setitem(sysconfig.get_config_vars(), "CC", "cc")


def test_cc_may_hold_arguments(program_of, number_in, monkeypatch):
    monkeypatch.setenv("CC", "cc -DCHOSEN='40 + 2'")
    assert number_in(compile_cached(program_of("CHOSEN"))) == 42


def test_upgraded_compiler_builds_anew(program_of, wrap_compiler):
    wrap_compiler()
    library = compile_cached(program_of(1))
    wrap_compiler("# a newer release")
    assert compile_cached(program_of(1)).parent != library.parent


@pytest.mark.parametrize(
    ("cc", "message"),
    [("no-such-cc", "'no-such-cc' was not found"), ("false", "set CC"), ("true", "no output")],
)
def test_useless_cc_is_named(program_of, monkeypatch, cc, message):
    monkeypatch.setenv("CC", cc)
    with pytest.raises(BuildError, match=message):
        compile_cached(program_of(1))


def test_no_compiler_says_how_to_get_one(program_of, no_compiler, monkeypatch):
    monkeypatch.setitem(sys.modules, "ziglang", None)
    with pytest.raises(BuildError, match="No C compiler.*apt install gcc.*ziglang"):
        compile_cached(program_of(1))


def test_zig_stands_in_for_a_missing_compiler(program_of, number_in, no_compiler):
    pytest.importorskip("ziglang")
    assert number_in(compile_cached(program_of("__clang__"))) == 1


def test_missing_python_header_names_the_package(program_of, cache_folder, monkeypatch, tmp_path):
    monkeypatch.setattr(sysconfig, "get_path", lambda name: str(tmp_path))
    with pytest.raises(BuildError, match=r"Python\.h.*-dev"):
        compile_cached(program_of(1))
