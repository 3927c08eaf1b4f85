"""A log in other units is converted where they are stated, and refused where they are not."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from log_files import JOINTS, commands, motion, read, states, write_bag, write_log
from numpy.testing import assert_allclose

from amn_control.cli.main import main
from amn_control.experiments.logs.table import LogError
from amn_control.simulation.urdf import DEMO_ARM

DEGREE = 180 / np.pi
COUNT = 4096 / (2 * np.pi)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def servo(interface="position", joints=3):
    data = motion(joints=joints)
    data.time = data.time - data.time[0]
    if interface != "effort":
        data.command = np.roll(getattr(data, interface), -3, axis=0)
    return data


def scaled(data, **factors):
    return SimpleNamespace(**{name: x * factors.get(name, 1) for name, x in vars(data).items()})


def as_table(data, quantities=("position", "command")):
    return write_log(Path("log.csv"), data, quantities, JOINTS[: data.position.shape[1]])


def as_bag(data):
    return write_bag(Path("bag"), states(data) + commands(data))


def with_velocity(data):
    return as_table(data, ("position", "velocity", "command"))


DEGREES = {"position": DEGREE, "velocity": DEGREE}


@pytest.mark.parametrize(
    ("interface", "factors", "write", "cause", "unit"),
    [
        ("effort", {"time": 1e3}, as_table, "not look like seconds", "time=ms"),
        ("effort", {"time": 1e6}, as_table, "not look like seconds", "time=us"),
        ("effort", {"time": 1e9}, with_velocity, "not look like seconds", "time=ns"),
        ("effort", DEGREES, as_table, "looks like degrees", "position=deg"),
        ("effort", DEGREES, as_bag, "looks like degrees", "position=deg"),
        ("position", DEGREES | {"command": DEGREE}, with_velocity, "like degrees", "position=deg"),
        ("velocity", DEGREES | {"command": DEGREE}, as_bag, "like degrees", "position=deg"),
        ("position", {"command": DEGREE}, as_table, "degrees beside radians", "command=deg"),
        ("position", {"command": DEGREE}, as_bag, "degrees beside radians", "command=deg"),
        ("velocity", {"command": DEGREE}, as_table, "degrees beside radians", "command=deg"),
        ("position", {"command": 1e3}, as_table, "another unit", "command=mm"),
        ("effort", {"velocity": DEGREE}, with_velocity, "57.3 times", "velocity=deg"),
        ("effort", {"velocity": 30 / np.pi}, as_bag, "9.55 times", "velocity=rpm"),
    ],
)
def test_the_refusal_names_the_option_that_mends_it(interface, factors, write, cause, unit):
    data = servo(interface)
    path = write(scaled(data, **factors))
    with pytest.raises(LogError, match=f"{cause}.*--unit") as refusal:
        read(path)
    assert refusal.value.options_to_try == ["--unit", unit]
    log, samples = read(path, units=dict([unit.split("=")]))
    assert (log.interface, log.rate) == (interface, 100)
    assert_allclose(samples.position, data.position, atol=1e-9)
    assert_allclose(samples.velocity, data.velocity, atol=0.01)
    assert_allclose(samples.command, data.command, atol=1e-9)


@pytest.mark.parametrize("interface", [None, "position"])
def test_one_joints_commands_in_degrees(interface):
    with pytest.raises(LogError, match="degrees beside radians"):
        read(as_table(scaled(servo(joints=1), command=DEGREE)), interface=interface)


def test_a_creeping_servo_that_droops_is_not_taken_for_efforts():
    data = scaled(servo(), position=0.05, command=0.05)
    data.command += [0.1, -0.05, 0]
    assert read(as_table(data))[0].interface == "position"


def test_states_in_degrees_beside_commands_in_radians():
    data = servo()
    path = as_table(scaled(data, position=DEGREE))
    with pytest.raises(LogError, match="degrees"):
        read(path)
    assert_allclose(read(path, units={"position": "deg"})[1].command, data.command)
    with pytest.raises(LogError, match="degrees beside radians") as refusal:
        read(path, units={"position": "deg"}, interface="position")
    assert refusal.value.options_to_try == ["--unit", "command=rad"]


def test_encoder_counts():
    data, counted = servo(), scaled(servo(), position=COUNT, command=COUNT, velocity=COUNT)
    counted.position, counted.command = counted.position + 2048, counted.command + 2048
    with pytest.raises(LogError, match="encoder counts"):
        read(path := with_velocity(counted))
    _, samples = read(path, units={"position": "4096/turn@2048"})
    for quantity in ("position", "velocity", "command"):
        assert_allclose(getattr(samples, quantity), getattr(data, quantity), atol=1e-9)


def test_units_in_the_header_and_for_one_joint():
    data = servo()
    path = as_table(scaled(data, position=[DEGREE, 1e3, 1], command=[DEGREE, 1e3, 1]))
    path.write_text(path.read_text().replace("shoulder/position", "shoulder/position [°]"), "utf-8")
    _, samples = read(path, units={"arm/elbow/position": "mm"})
    assert_allclose(samples.position, data.position, atol=1e-9)
    assert_allclose(samples.command, data.command, atol=1e-9)


def test_slow_or_far_motion_is_read_once_its_unit_is_stated():
    path = as_table(scaled(servo("effort"), time=100, position=20))
    log, samples = read(path, units={"time": "s", "position": "rad"})
    assert (log.rate, samples.position.max() > 15) == (1, True)


def test_wheels_may_turn_far():
    data = scaled(servo("velocity", joints=2), position=20, command=20)
    log, _ = read(write_log(Path("log.csv"), data, ("position", "command"), ["a_wheel", "b_wheel"]))
    assert log.interface == "velocity"


@pytest.mark.parametrize("command", ["fit log.csv --out m.npz", "replay log.csv"])
def test_a_urdf_shows_up_small_motion_in_degrees(capsys, command):
    data = scaled(servo("effort", joints=1), position=0.01 * DEGREE)
    data.position += 7
    write_log(Path("log.csv"), data, ("position", "command"), ["shoulder"])
    assert main([*command.split(), "--urdf", str(DEMO_ARM)]) == 1
    problem, advice = capsys.readouterr().err.splitlines()
    assert "the URDF's limits" in problem and advice.endswith("--unit position=deg")
    assert [file.name for file in Path().iterdir()] == ["log.csv"]


@pytest.mark.parametrize(
    ("units", "message"),
    [
        ({"time": "deg"}, "unit of time"),
        ({"angle": "deg"}, "a unit is for time"),
        ({"position": "0/turn"}, "unit of position"),
        ({"knee/position": "deg"}, "names knee"),
    ],
)
def test_wrong_units_are_named(units, message):
    with pytest.raises(LogError, match=message):
        read(as_table(servo()), units=units)
