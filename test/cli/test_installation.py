import os
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ET
from importlib import metadata
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Where pip has installed a wheel built from a copy of the checkout."""
    folder = tmp_path_factory.mktemp("installation")
    leave_out = shutil.ignore_patterns(".*", "build", "__pycache__", "*.egg-info")
    source = shutil.copytree(ROOT, folder / "source", ignore=leave_out)
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    pip = [sys.executable, "-m", "pip", "install", *offline, "--prefix", folder / "prefix", source]
    subprocess.run(pip, check=True, cwd=folder)
    return folder / "prefix"


@pytest.fixture
def distribution(prefix):
    return metadata.PathDistribution(next(prefix.rglob("amn_control-*.dist-info")))


def test_every_executable_is_where_pip_users_and_ros_look(prefix, distribution):
    environment = os.environ | {"PYTHONPATH": str(distribution.locate_file(""))}
    for folder in (prefix / "bin", prefix / "lib/amn_control"):
        assert all((folder / entry.name).is_file() for entry in distribution.entry_points)
        shown = subprocess.check_output([folder / "amn", "--help"], cwd=prefix, env=environment)
        assert b"usage: amn" in shown
    assert all(callable(entry.load()) for entry in distribution.entry_points)


def test_every_source_and_data_file_is_installed(prefix, distribution):
    for folder, home in {
        "amn_control": distribution.locate_file(""),
        "launch": prefix / "share/amn_control",
        "config": prefix / "share/amn_control",
    }.items():
        for path in (ROOT / folder).rglob("*.*"):
            assert path.suffix == ".pyc" or (home / path.relative_to(ROOT)).is_file(), path


def test_ros_and_pip_agree_on_the_version(prefix, distribution):
    manifest = ET.parse(prefix / "share/amn_control/package.xml")
    assert manifest.findtext("version") == distribution.version
