"""The compile cache, tried on a small copy of the package."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import amn_control

USER = """
from amn_control.jit import compiled
from .parts import GAIN

@compiled
def scale(x):
    return GAIN * x
"""
CALL = "from amn_control.user import scale; print(scale(1), sum(scale.stats.cache_hits.values()))"


@pytest.fixture
def package(tmp_path):
    original, copy = Path(amn_control.__file__).parent, tmp_path / "amn_control"
    shutil.copytree(original / "jit", copy / "jit", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(original / "__init__.py", copy)
    (copy / "parts").mkdir()
    (copy / "parts/__init__.py").write_text("from .gains import GAIN\n")
    (copy / "parts/gains.py").write_text("GAIN = 2\n")
    (copy / "user.py").write_text(USER)
    return copy


def fingerprint(package):
    """That of user.py, as a new process would find it."""
    spec = importlib.util.spec_from_file_location("sources", package / "jit/sources.py")
    sources = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sources)
    return sources.fingerprint(package / "user.py")


def run(package):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(package.parent / "cache")}
    command = [sys.executable, "-B", "-c", CALL]
    return subprocess.run(
        command, cwd=package.parent, env=environment, capture_output=True, text=True, check=True
    )


@pytest.mark.parametrize(
    "source",
    [
        "import amn_control",
        "import amn_control.parts.gains",
        "import os, amn_control.parts.gains as gains",
        "import amn_control.parts as parts",
        "from amn_control import parts",
        "from amn_control import Learner",
        "from amn_control.parts import gains",
        "from amn_control.parts import GAIN",
        "from amn_control.parts import *",
        "from amn_control.parts.gains import (  # (why)\n    GAIN,\n)",
        "from amn_control.parts.gains \\\n    import GAIN",
        "from . import parts",
        "from .parts.gains import GAIN",
        "from .cycle import GAIN",
        "def first(): ...\nif True:\n    from .parts import GAIN\ndef last(): ...",
        "def first(): ...\nfrom .parts import(GAIN)",
        'from .parts import GAIN\nEXAMPLE = """\ndef f(): ...\n"""',
    ],
)
def test_every_form_of_import_counts(package, source):
    (package / "user.py").write_text(source)
    (package / "cycle.py").write_text("from . import user\nfrom .parts import GAIN\n")
    before = fingerprint(package)
    assert fingerprint(package) == before
    (package / "parts/gains.py").write_text("GAIN = 3\n")
    assert fingerprint(package) != before


def test_a_module_that_is_not_imported_does_not_count(package):
    before = fingerprint(package)
    (package / "parts/other.py").write_text("GAIN = 3\n")
    assert fingerprint(package) == before


def test_code_is_reused_until_it_is_damaged_or_stale(package):
    assert run(package).stdout == "2 0\n"
    (file,) = (package.parent / "cache").rglob("scale-*")
    whole = file.read_bytes()
    for damaged in (b"", whole[: len(whole) // 2]):
        file.write_bytes(damaged)
        assert run(package).stdout == "2 0\n"
    assert run(package).stdout == "2 1\n"
    (package / "parts/gains.py").write_text("GAIN = 3\n")
    assert run(package).stdout == "3 0\n"


def test_a_cache_that_cannot_be_written_gives_a_warning(package):
    (package.parent / "cache").touch()
    result = run(package)
    assert result.stdout == "2 0\n"
    assert "XDG_CACHE_HOME" in result.stderr
