"""No output option costs the user a file."""

from pathlib import Path

import pytest
from log_files import motion, write_log

from amn_control.cli.main import main
from amn_control.cli.output_files import keeping_old

WRITERS = [
    ("fit {log} --out {}", "npz"),
    ("fit {log} --out new.npz --report {}", "html"),
    ("replay {log} --out {}", "npz"),
    ("replay {log} --report {}", "html"),
    ("predict {model} {log} --out {}", "csv"),
    ("inspect {model} --report {}", "html"),
    ("inspect {model} --min-support 0 --save-rules {}", "yaml"),
]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    log = write_log(folder / "log.csv", motion(8, 50, joints=1), joints=["a"])
    assert main(["fit", str(log), "--out", str(folder / "model.npz")]) == 0
    return {"log": log, "model": folder / "model.npz"}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("command", "suffix"), WRITERS)
def test_an_earlier_file_is_kept(inputs, capsys, command, suffix):
    Path(f"x.{suffix}").write_text("second")
    Path(f"x.old1.{suffix}").write_text("first")
    assert main(command.format(f"x.{suffix}", **inputs).split()) == 0
    assert [Path(f"x.old{n}.{suffix}").read_text() for n in (1, 2)] == ["first", "second"]
    assert Path(f"x.{suffix}").stat().st_size > 100
    assert f"kept as x.old2.{suffix}" in capsys.readouterr().err


@pytest.mark.parametrize("command", [command for command, _ in WRITERS])
def test_a_file_of_another_kind_is_refused(inputs, capsys, command):
    Path("robot.urdf").write_text("mine")
    assert main(command.format("robot.urdf", **inputs).split()) == 1
    assert "robot.urdf exists" in capsys.readouterr().err
    assert {file.name: file.read_text() for file in Path().iterdir()} == {"robot.urdf": "mine"}


def test_a_failed_or_equal_write_leaves_only_the_old_file():
    (path := Path("report.html")).write_text("old")
    with pytest.raises(OSError, match="full"), keeping_old(path):
        path.write_text("hal")
        raise OSError("the disk is full")
    with keeping_old(path):
        path.write_text("old")
    assert {file.name: file.read_text() for file in Path().iterdir()} == {"report.html": "old"}
