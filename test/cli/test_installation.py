import subprocess
import sys
import xml.etree.ElementTree as ET
from importlib import metadata
from pathlib import Path

import pytest

PREFIX = Path(sys.prefix)

pytestmark = pytest.mark.skipif(
    not (PREFIX / "share/amn_control").is_dir(), reason="needs the package installed by pip"
)


def test_every_executable_is_where_pip_users_and_ros_look():
    entries = metadata.distribution("amn_control").entry_points
    for folder in ("bin", "lib/amn_control"):
        assert all((PREFIX / folder / entry.name).is_file() for entry in entries)
        assert b"usage: amn" in subprocess.check_output([PREFIX / folder / "amn", "--help"])
    assert all(callable(entry.load()) for entry in entries)


def test_ros_and_pip_agree_on_the_version():
    manifest = ET.parse(PREFIX / "share/amn_control/package.xml")
    assert manifest.findtext("version") == metadata.version("amn_control")
