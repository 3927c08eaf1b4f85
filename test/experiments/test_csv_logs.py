import csv

import numpy as np
import pytest
from log_files import JOINTS, SAVED_AS, motion, read, write_log
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import savgol_filter

from amn_control.experiments.logs import csv_file
from amn_control.experiments.logs.csv_writer import write_csv
from amn_control.experiments.logs.log import Log
from amn_control.experiments.logs.options import LogOptions
from amn_control.experiments.logs.table import LogError

DATA = motion()


def rewritten(tmp_path, change):
    path = write_log(tmp_path / "log.csv", DATA)
    path.write_bytes(change(path.read_text()).encode())
    return path


@pytest.mark.parametrize("change", SAVED_AS.values(), ids=SAVED_AS)
def test_spreadsheet_forms_give_the_same_samples(tmp_path, change):
    _, clean = read(write_log(tmp_path / "clean.csv", DATA))
    with Log(rewritten(tmp_path, change), LogOptions(joints=JOINTS)) as log:
        assert (log.joints, log.rows, log.rate) == (JOINTS, 400, 100)
        for name, values in vars(log.read()).items():
            assert_array_equal(values, getattr(clean, name))
    assert_allclose(clean.command, DATA.command, rtol=1e-11)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header row"),
        ("time,a/position\n", "no rows"),
        ("time,a/position\n0,1.5\n1,oops\n", "line 3, column 'a/position': 'oops'"),
        ("time,a/position,a/effort\n0,1.5,2\n1,2", "line 3: it has 2 cells"),
        ("time,a/position\n0,1.5\n#REF!,2\n", "line 3, column 'time': '#REF!'"),
        ("time,a/position\n0,1,5\n", "line 2: it has 3 cells"),
        ("time;a/position\n0;1,234\n1;2,345\n", "line 2.*decimal or a thousands comma"),
        ("time;a/position\n0;1,5\n1;2.5\n", "line 3.*'2.5'"),
        ("time,a/position,A/Position,a/position\n0,1,2,3\n", "columns 2 .* and 4"),
        ("time,a/position,b/effort\n0,1,2\n", "no position for b"),
        ("time,a/position\n1700000000000,1\n1700000000002,2\n", "does not look like seconds"),
        ("a/position,a/effort\n1,2\n2,3\n", "no advancing time column.*--rate"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(LogError, match=f"bad.csv.*{message}"):
        read(tmp_path / "bad.csv")


def test_other_encodings_are_named(tmp_path):
    (tmp_path / "wide.csv").write_text("time,a/position\n0,1\n", encoding="utf-16")
    with pytest.raises(LogError, match="not UTF-8"):
        read(tmp_path / "wide.csv")


def test_time_in_milliseconds(tmp_path):
    data = motion()
    data.time = np.arange(400) * 10.0
    path = write_log(tmp_path / "log.csv", data)
    with pytest.raises(LogError, match=r"time \[ms\]"):
        read(path)
    path.write_text(path.read_text().replace("time", "Time [ms]"))
    assert read(path)[0].rate == 100


def test_the_rate_comes_from_velocities_or_the_option(tmp_path):
    log, samples = read(write_log(tmp_path / "a.csv", DATA, time=False))
    assert log.rate == 100
    assert_allclose(samples.acceleration, DATA.acceleration, atol=0.01)
    _, samples = read(write_log(tmp_path / "b.csv", DATA, ["position"], time=False), rate=100)
    assert_allclose(samples.acceleration[5:-5], DATA.acceleration[5:-5], atol=0.01)


@pytest.mark.parametrize(("rate", "window"), [(20, 5), (500, 25)])
def test_derivatives_equal_scipys_savitzky_golay(tmp_path, rate, window):
    data = motion(2, rate)
    data.time = np.arange(2 * rate) / rate
    data.position += np.random.default_rng(0).normal(0, 0.01, data.position.shape)
    _, samples = read(write_log(tmp_path / "log.csv", data, ["position"]))
    expected = savgol_filter(data.position, window, 3, deriv=1, delta=1 / rate, axis=0)
    assert_allclose(samples.velocity, expected, atol=1e-7)


def test_a_wrapping_angle_has_a_smooth_velocity(tmp_path):
    data = motion()
    data.position = (data.position + 2 * np.pi) % (2 * np.pi) - np.pi
    _, samples = read(write_log(tmp_path / "log.csv", data, ["position"]))
    assert_allclose(samples.velocity, data.velocity, atol=0.002)


@pytest.mark.parametrize("cells", [50, 10**6])
def test_every_row_is_kept_whatever_it_lacks(tmp_path, monkeypatch, cells):
    data = motion()
    data.position[[0, 17, 399], 0] = np.nan
    data.velocity[40:60] = np.nan
    data.time[101] = data.time[100]
    data.command[:, 1] = np.nan
    with Log(write_log(tmp_path / "log.csv", data)) as log:
        monkeypatch.setattr(csv_file, "_BLOCK_CELLS", cells)
        samples = log.read()
    assert (log.joints, log.outputs) == (JOINTS, ["shoulder", "wrist"])
    assert_allclose(samples.position, data.position, rtol=1e-11)
    assert_allclose(samples.command, data.command, rtol=1e-11)
    assert_allclose(samples.velocity, DATA.velocity, atol=0.002)


@pytest.mark.parametrize("index", ["[{}]", ".{}"])
def test_plotjuggler_export(tmp_path, index):
    quantities = ("effort", "position", "velocity")
    names = ["__time", *(f"/arm/commands/data{index.format(joint)}" for joint in range(3))]
    names += [f"/robot/state/{joint}/{q}" for q in quantities for joint in JOINTS]
    names += ["/robot/state/header/stamp", "/imu/linear_acceleration/x"]
    with (tmp_path / "export.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(names)
        for row, time in enumerate(DATA.time):
            state = np.concatenate([getattr(DATA, q)[row] for q in quantities])
            writer.writerow([time + 50, "", "", "", *state, time, ""])
            writer.writerow([time + 50.001, *DATA.command[row], *[""] * 11])
            writer.writerow([time + 50.002, *[""] * 13, 9.81])
    log, samples = read(tmp_path / "export.csv")
    assert (log.joints, log.command_topic, log.rows) == (JOINTS, "/arm/commands", 400)
    for quantity in ("time", "position", "velocity", "effort", "command"):
        assert_array_equal(getattr(samples, quantity), getattr(DATA, quantity))


@pytest.mark.parametrize(
    ("quantities", "still", "message"),
    [
        (["position", "effort"], "position", "no motion"),
        (["position", "effort", "command"], "command", "constant command"),
        (["position", "effort"], "effort", "constant effort"),
        (["position"], "effort", "neither commands nor efforts"),
    ],
)
def test_a_log_with_nothing_to_learn_says_so(tmp_path, quantities, still, message):
    data = motion()
    tremble = np.random.default_rng(0).normal(0, 3e-4, (400, 3)) * (still == "position")
    setattr(data, still, 1 + tremble)
    with pytest.raises(LogError, match=message):
        read(write_log(tmp_path / "log.csv", data, quantities))[0].require_learnable()


def test_motion_that_starts_late_is_found(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_file, "_BLOCK_CELLS", 500)
    data = motion()
    data.position[:300], data.velocity[:300], data.command[:320] = data.position[300], 0, np.nan
    log, _ = read(write_log(tmp_path / "log.csv", data))
    log.require_learnable()
    assert log.target == "command"


def test_names_stay_text_and_read_back(tmp_path):
    joints = ["joint1", "=1+1", "@a", "-b", "'c", 'd,"e";=f']
    path = write_log(tmp_path / "log.csv", motion(joints=6), joints=joints, time=False)
    assert read(path)[0].joints == joints
    with path.open(newline="") as file:
        cells = next(csv.reader(file))
    assert cells[0] == "joint1/position"
    assert not any(cell[0] in "=+-@" for cell in cells)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def blocks():
        yield np.ones((2, 1))
        raise LogError("damaged")

    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(LogError):
        write_csv(path, ["a"], blocks())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
