"""The choices made for other systems. `.ci/run windows` and `.ci/run macos` try them in earnest."""

import ntpath
import os
import shutil
from types import SimpleNamespace

import pytest

from modelgen.toolchain import portability
from modelgen.toolchain.compiler import find_compiler


@pytest.mark.parametrize("has_tools", [False, True])
def test_a_macs_cc_is_used_only_with_apples_tools(has_tools, monkeypatch, tmp_path):
    zig, which = portability.zig_program(), shutil.which
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("DEVELOPER_DIR", str(tmp_path if has_tools else tmp_path / "absent"))
    monkeypatch.setattr(portability, "_APPLE_TOOLS", ())
    monkeypatch.setattr(portability, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(shutil, "which", lambda name: which(name) if name == zig else "/usr/bin/cc")
    assert find_compiler().command[0] == ("/usr/bin/cc" if has_tools else zig)


def test_a_path_on_another_drive_stays_absolute(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "path", ntpath)
        found = [portability.relative_path(rf"{drive}:\lab\a.py", r"C:\lab\out") for drive in "CD"]
    assert found == [r"..\a.py", r"D:\lab\a.py"]
