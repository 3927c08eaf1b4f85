import shutil

import numpy as np
import pytest
import yaml
from log_files import (
    JOINTS,
    PUBLIC,
    array,
    commands,
    controller_state,
    joint_state,
    motion,
    needs_public_logs,
    read,
    states,
    store,
    write_bag,
)
from numpy.testing import assert_allclose, assert_array_equal
from rosbags.highlevel import AnyReader

from amn_control.experiments.logs import bag
from amn_control.experiments.logs.log import Log
from amn_control.experiments.logs.samples import stretches
from amn_control.experiments.logs.table import LogError

DATA = motion()


def assert_is_the_motion(path, **options):
    log, samples = read(path, **options)
    assert (log.joints, log.target, log.interface) == (JOINTS, "command", "effort")
    assert log.rate == 100
    assert_allclose(samples.time, DATA.time, rtol=0, atol=1e-6)
    for quantity in ("position", "velocity", "effort", "command"):
        assert_array_equal(getattr(samples, quantity), getattr(DATA, quantity))
    assert_allclose(samples.acceleration, DATA.acceleration, atol=0.01)


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize("compression", [None, "FILE", "MESSAGE"])
def test_rosbag2(tmp_path, storage, compression):
    assert_is_the_motion(
        write_bag(tmp_path / "b", states(DATA) + commands(DATA), storage, compression)
    )


@pytest.mark.parametrize("compression", [None, "BZ2", "LZ4"])
def test_ros1(tmp_path, compression):
    messages = states(DATA, ros1=True) + commands(DATA, ros1=True)
    assert_is_the_motion(write_bag(tmp_path / "old.bag", messages, compression=compression))


def test_big_endian(tmp_path):
    messages = states(DATA) + commands(DATA)
    assert_is_the_motion(write_bag(tmp_path / "b", messages, little_endian=False))


@pytest.mark.parametrize(("storage", "suffix"), [("MCAP", ".mcap"), ("SQLITE3", ".db3")])
def test_split_bags_and_bare_files(tmp_path, storage, suffix):
    messages = sorted(states(DATA) + commands(DATA), key=lambda message: message[0])
    whole = write_bag(tmp_path / "whole", messages, storage)
    assert_is_the_motion(shutil.copy(whole / f"whole{suffix}", tmp_path))
    (split := tmp_path / "split").mkdir()
    names = [f"run_{part}{suffix}" for part in range(12)]
    for part, name in enumerate(names):
        folder = write_bag(tmp_path / f"p{part}", messages[67 * part : 67 * part + 67], storage)
        (folder / f"p{part}{suffix}").rename(split / name)
    assert_is_the_motion(split)
    metadata = yaml.safe_load((whole / "metadata.yaml").read_text())
    metadata["rosbag2_bagfile_information"]["relative_file_paths"] = names
    (split / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    assert_is_the_motion(split)
    (split / names[3]).write_bytes((split / names[3]).read_bytes()[:3000])
    with pytest.raises(LogError, match=rf"run_3\{suffix} is damaged"):
        read(split)


@pytest.mark.parametrize("rows", [1, 7, 64])
def test_the_block_size_changes_nothing(tmp_path, monkeypatch, rows):
    path = write_bag(tmp_path / "b", states(DATA) + commands(DATA, every=3))
    with Log(path) as log:
        expected = log.read()
        monkeypatch.setattr(bag, "BLOCK_ROWS", rows + 1)
        for name, values in vars(log.read()).items():
            assert_allclose(values, getattr(expected, name), rtol=0, atol=1e-3)


def test_joints_are_matched_by_name_in_every_message(tmp_path):
    random = np.random.default_rng(0)
    messages = commands(DATA)
    for row, time in enumerate(DATA.time):
        order = random.permutation(3) if row else np.arange(3)
        values = (getattr(DATA, q)[row, order] for q in ("position", "velocity", "effort"))
        messages.append((time, "/js", joint_state(time, [JOINTS[j] for j in order], *values)))
    assert_is_the_motion(write_bag(tmp_path / "b", messages))


@pytest.mark.parametrize("lag", [-0.0004, 0.0004])
def test_publishers_that_share_the_state_topic(tmp_path, lag):
    messages = commands(DATA)
    for part, delay in ((slice(0, 2), 0), (slice(2, 3), lag)):
        for row, time in enumerate(DATA.time):
            values = (getattr(DATA, q)[row, part] for q in ("position", "velocity", "effort"))
            messages.append((time + delay, "/js", joint_state(time, JOINTS[part], *values)))
    assert_is_the_motion(write_bag(tmp_path / "b", messages), joints=JOINTS)


def test_zeros_from_a_second_publisher_are_dropped(tmp_path):
    zeros = [
        (t - 0.005, "/joint_states", joint_state(t, JOINTS, [0, 0, 0])) for t in DATA.time[::3]
    ]
    assert_is_the_motion(write_bag(tmp_path / "b", states(DATA) + commands(DATA) + zeros))


def test_slow_commands_are_held_until_they_stop(tmp_path):
    messages = states(DATA) + commands(DATA, every=5)[2:40]
    _, samples = read(write_bag(tmp_path / "b", messages))
    assert np.isnan(samples.command[:10]).all()
    assert_array_equal(samples.command[10:200], DATA.command[10:200:5].repeat(5, axis=0))
    assert np.isnan(samples.command[250:]).all()


def test_joint_state_commands_name_the_joints_and_the_interface(tmp_path):
    sent = [
        (t + 0.001, "/joint_commands", joint_state(t, JOINTS[:0:-1], q[:0:-1], [0, 0]))
        for t, q in zip(DATA.time, DATA.position + 0.1, strict=True)
    ]
    log, samples = read(write_bag(tmp_path / "b", states(DATA) + sent))
    assert (log.joints, log.interface) == (["wrist", "arm/elbow"], "position")
    assert_allclose(samples.command, samples.position + 0.1)


def test_controller_state(tmp_path):
    rows = list(zip(DATA.time, DATA.position, DATA.velocity, DATA.command, strict=True))
    reports = [
        (t + 0.001, "/c/controller_state", controller_state(t, JOINTS, *r)) for t, *r in rows
    ]
    assert_is_the_motion(write_bag(tmp_path / "both", states(DATA) + reports))
    _, alone = read(write_bag(tmp_path / "alone", reports))
    assert_array_equal(alone.position, DATA.position)
    assert_array_equal(alone.command, DATA.command)
    # A slower report samples a smooth signal: holding it would add a false delay.
    _, slow = read(write_bag(tmp_path / "slow", states(DATA) + reports[::4]))
    assert np.median(np.abs(slow.command - DATA.command)) < 0.02


@pytest.mark.parametrize("order", [[2, 0, 1], [1, 0, 2], [2, 1]])
@pytest.mark.parametrize("interface", ["effort", "position", "velocity"])
def test_an_arrays_order_and_interface_come_from_the_data(tmp_path, interface, order):
    data = motion(20)
    if interface != "effort":
        data.command = np.roll(getattr(data, interface), -3, axis=0)
    data.effort = data.effort[:, :0]
    log, samples = read(write_bag(tmp_path / "b", states(data) + commands(data, order=order)))
    assert (log.joints, log.interface) == ([JOINTS[joint] for joint in order], interface)
    assert_array_equal(samples.position, data.position[:, order])


def test_an_array_that_cannot_be_placed_asks_for_the_joints(tmp_path):
    noise = np.random.default_rng(0).normal(size=(len(DATA.time), 2))
    sent = [(t + 0.001, "/cmd", array(row)) for t, row in zip(DATA.time, noise, strict=True)]
    path = write_bag(tmp_path / "b", states(DATA) + sent)
    with pytest.raises(LogError, match=r"/cmd has 2 values.*--joints.*shoulder"):
        read(path)
    assert_array_equal(read(path, joints=["wrist", "shoulder"])[1].command, noise)


def test_several_candidates_are_listed(tmp_path):
    messages = states(DATA, "/a/js") + states(DATA, "/b/js")
    path = write_bag(tmp_path / "b", messages + commands(DATA, "/a/cmd") + commands(DATA, "/b/cmd"))
    with pytest.raises(LogError, match=r"/a/js, /b/js.*--state-topic"):
        read(path)
    with pytest.raises(LogError, match=r"/a/cmd, /b/cmd.*--command-topic"):
        read(path, state_topic="/a/js")
    with pytest.raises(LogError, match=r"no joint positions on /c; .*/a/js"):
        read(path, state_topic="/c")
    assert_is_the_motion(path, state_topic="a/js", command_topic="/a/cmd")
    log, samples = read(path, state_topic="/a/js", command_topic="none")
    assert (log.target, log.interface) == ("effort", None)
    assert np.isnan(samples.command).all()


@pytest.mark.parametrize("stamp", [0.0, 12.0])
@pytest.mark.parametrize("velocity", [(), (0, 0, 0), (np.nan,) * 3])
def test_unfilled_stamps_and_velocities(tmp_path, stamp, velocity):
    rows = zip(DATA.time, DATA.position, strict=True)
    messages = [(t, "/js", joint_state(stamp, JOINTS, q, velocity)) for t, q in rows]
    log, samples = read(write_bag(tmp_path / "b", messages))
    assert (log.rate, log.target) == (100, None)
    assert_allclose(samples.velocity, DATA.velocity, atol=0.002)


def test_gaps_and_repeated_stamps_do_not_disturb_derivatives(tmp_path):
    rows = np.r_[0:100, 99, 100:150, 250:300, 302:400]
    messages = [
        (DATA.time[0] + at / 100, "/js", joint_state(DATA.time[row], JOINTS, DATA.position[row]))
        for at, row in enumerate(rows)
    ]
    _, samples = read(write_bag(tmp_path / "b", messages))
    assert_allclose(samples.velocity, DATA.velocity[rows], atol=0.1)
    assert [len(run) for run in stretches(samples.time, 0.01)] == [150, 148]


def test_a_damaged_message_is_located(tmp_path):
    messages = states(DATA)
    raw = bytes(store().serialize_cdr(messages[250][2], "sensor_msgs/msg/JointState"))
    messages[250] = (*messages[250][:2], raw[:-9])
    with pytest.raises(LogError, match=r"b.* is damaged on /joint_states, 2\.500 s into"):
        read(write_bag(tmp_path / "b", messages))


def test_a_damaged_database_page_is_located(tmp_path):
    file = write_bag(tmp_path / "b", states(DATA), "SQLITE3") / "b.db3"
    content = bytearray(file.read_bytes())
    page = content.rindex(b"shoulder", 0, len(content) * 3 // 4) // 4096 * 4096
    content[page : page + 4096] = bytes(4096)
    file.write_bytes(content)
    with pytest.raises(LogError, match=r"b\.db3 is damaged after message \d+"):
        read(file.parent)


@pytest.mark.parametrize("name", ["x.mcap", "x.db3", "x.bag"])
@pytest.mark.parametrize("content", [b"", b"not a bag" * 999])
def test_a_file_that_is_no_bag(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(LogError, match=f"{name} is damaged"):
        read(tmp_path / name)


@needs_public_logs
@pytest.mark.parametrize(("name", "rate"), [("ur3e_bag", 500), ("abitobot_bag", 20)])
def test_public_bags_agree_with_rosbags_own_decoder(name, rate):
    log, samples = read(PUBLIC / name)
    with AnyReader([PUBLIC / name], default_typestore=store()) as reader:
        wanted = [c for c in reader.connections if c.topic == "/joint_states"]
        messages = [reader.deserialize(raw, c.msgtype) for c, _, raw in reader.messages(wanted)]
    assert (log.joints, log.target, log.rate) == (messages[0].name, "effort", rate)
    for quantity in ("position", "velocity", "effort"):
        assert_array_equal(getattr(samples, quantity), [getattr(m, quantity) for m in messages])
    assert np.isfinite(samples.acceleration).all()
