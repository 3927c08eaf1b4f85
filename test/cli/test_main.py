import subprocess
import sys
from pathlib import Path

import pytest

from amn_control.cli.main import COMMANDS, main, parse


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)])
def test_help_imports_nothing_heavy(command):
    program = [sys.executable, "-X", "importtime", "-m", "amn_control.cli", *command, "--help"]
    done = subprocess.run(program, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("usage: amn")
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert not imported & {"numba", "scipy", "rclpy", "matplotlib", "mujoco"}


def test_a_missing_file_gets_one_line(capsys):
    assert main(["init", "nowhere.urdf"]) == 1
    assert capsys.readouterr().err == (
        "amn init: [Errno 2] No such file or directory: 'nowhere.urdf'\n"
    )


def test_a_missing_dependency_names_its_extra(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "xacro", None)
    (tmp_path / "r.xacro").write_text("<robot/>")
    assert main(["init", str(tmp_path / "r.xacro")]) == 1
    assert "[urdf]" in capsys.readouterr().err


@pytest.mark.parametrize("joints", ["a b", "a,b", "a, b"])
@pytest.mark.parametrize(
    "command",
    [
        "init r.xacro {} x:=1",
        "init {} r.xacro x:=1",
        "fit {} log --urdf r.xacro x:=1 --out m",
        "replay log {} x:=1 --urdf r.xacro",
        "predict {} m log --out o",
        "inspect m --log log {}",
    ],
)
def test_joints_and_xacro_arguments_are_spelled_alike_everywhere(command, joints):
    args = parse(command.format(f"--joints {joints}").split())
    assert args.joints == ["a", "b"]
    assert getattr(args, "mappings", ["x:=1"]) == ["x:=1"]
    assert getattr(args, "log", Path("log")) == Path("log")
