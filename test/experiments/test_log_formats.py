"""Logs as other programs write them."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from log_files import (
    JOINTS,
    PUBLIC,
    SAVED_AS,
    joint_state,
    motion,
    needs_public_logs,
    read,
    states,
    store,
    write_bag,
)
from numpy.testing import assert_allclose, assert_array_equal

from amn_control.cli.log_options import open_log
from amn_control.cli.main import main, parse
from amn_control.experiments.logs.samples import stretches
from amn_control.experiments.logs.table import LogError

DATA = motion()
UR = [
    f"{name}_joint"
    for name in ["shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3"]
]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def text_of(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def saved(text):
    Path("log.csv").write_bytes(text.encode())
    return "log.csv"


def assert_states(samples, data=DATA, quantities=("position", "velocity", "effort")):
    assert_allclose(samples.time, data.time, rtol=0, atol=1e-5)
    for quantity in quantities:
        assert_allclose(getattr(samples, quantity), getattr(data, quantity), atol=1e-12)


def stamp(time):
    return int(time), round(time % 1 * 1e9)


def shuffled_states():
    """Time, then names, positions, velocities and efforts in an order of each row's own."""
    random = np.random.default_rng(0)
    for row, time in enumerate(DATA.time):
        order = random.permutation(3) if row else np.arange(3)
        arrays = np.array(JOINTS), DATA.position[row], DATA.velocity[row], DATA.effort[row]
        yield time, [value for array in arrays for value in array[order].tolist()]


def ros2_echo():
    rows = [(*stamp(time), "", *cells) for time, cells in shuffled_states()]
    return text_of([*rows[:9], ["A message was lost!!!"], ["\ttotal count: 1---"], *rows[9:]])


def rostopic_echo():
    fields = [f"{name}{k}" for name in ("name", "position", "velocity", "effort") for k in range(3)]
    names = [f"field.{name}" for name in ("header.seq", "header.stamp", "header.frame_id", *fields)]
    rows = [(int(t * 1e9) + 999, 7, int(t * 1e9), "base", *cells) for t, cells in shuffled_states()]
    return text_of([["%time", *names], *rows])


def numbered_export(with_names=True):
    fields = ["name"] * with_names + ["position", "velocity", "effort"]
    names = ["__time", *(f"/joint_states/{field}[{k}]" for field in fields for k in range(3))]
    names += [f"/arm/commands/data[{k}]" for k in range(3)]
    rows = []
    for row, time in enumerate(DATA.time):
        state = [*DATA.position[row], *DATA.velocity[row], *DATA.effort[row]]
        rows.append([time, *JOINTS * with_names, *state, "", "", ""])
        rows.append([time + 0.001, *[""] * 3 * len(fields), *DATA.command[row]])
    return text_of([names, *rows])


def own_table():
    names = ["Elapsed (ms)", "remark", "Angle 1 (deg)", "Angle 2 (deg)", "Cmd 1", "Cmd 2"]
    values = np.hstack([np.degrees(DATA.position[:, :2]), DATA.command[:, :2]])
    return text_of([names, *([10 * k, "ok", *row] for k, row in enumerate(values))])


SPREADSHEETS = ["decimal commas", "tabs", "BOM and CRLF", "blank rows", "title rows", "upper case"]


@pytest.mark.parametrize("change", [None, *SPREADSHEETS])
@pytest.mark.parametrize("writer", [ros2_echo, rostopic_echo, numbered_export])
def test_what_ros_tools_print(writer, change):
    text = SAVED_AS[change](writer()) if change else writer()
    log, samples = read(saved(text.replace("field,", "field.").replace("header,", "header.")))
    assert ([joint.lower() for joint in log.joints], log.rate, log.rows) == (JOINTS, 100, 400)
    assert_states(samples)


def test_an_echo_with_empty_arrays_numbered_joints_and_a_second_publisher():
    rows = []
    for time, position, effort in zip(DATA.time, DATA.position, DATA.effort, strict=True):
        rows.append([*stamp(time), "base", 1, 2, 3, *position, "", *effort])
        rows.append([*stamp(time + 0.001), "", "finger", 0.5, "", ""])
    log, samples = read(saved(text_of(rows)), joints=["1", "2", "3"])
    assert log.target == "effort"
    assert_states(samples, quantities=["position", "effort"])
    with pytest.raises(LogError, match="line 801: it is not a whole message"):
        read(saved(text_of([*rows, rows[0][:8]])))


@pytest.mark.parametrize(("cell", "message"), [("n/a", "neither a number"), ("", "not a whole")])
def test_a_damaged_echo_shifts_no_values(cell, message):
    with pytest.raises(LogError, match=f"line 1: .*{message}"):
        read(saved(ros2_echo().replace(str(DATA.position[0, 0]), cell, 1)))


def test_an_echo_of_controller_state():
    def point(*arrays):
        return [*(x for array in arrays for x in (array if len(array) else [""])), 0, 0]

    rows = [
        [
            *(*stamp(time), "", *JOINTS),
            *point(-q, v, v, ()) + point(q, v, (), ()) + point(q, q, (), ()),
            *point((), (), (), command),
        ]
        for time, q, v, command in zip(
            DATA.time, DATA.position, DATA.velocity, DATA.command, strict=True
        )
    ]
    log, samples = read(saved(text_of(rows)))
    assert log.interface == "effort"
    assert_states(samples, quantities=["position", "velocity", "command"])


def test_numbered_joints_are_named_by_the_option_but_not_by_a_model():
    rows = numbered_export(with_names=False).splitlines()
    path = saved(text_of(row.split(",")[::-1] for row in rows))
    assert read(path)[0].joints == ["joint0", "joint1", "joint2"]
    log, samples = read(path, joints=JOINTS)
    assert log.joints == JOINTS
    assert_states(samples, quantities=["position", "command"])
    with pytest.raises(LogError, match="Name all 3, in that order, with --joints"):
        read(path, needed_joints=JOINTS)


def test_numbered_joints_that_change_places_are_refused():
    first, _, last = numbered_export().rpartition("shoulder,arm/elbow")
    with pytest.raises(LogError, match=r"line 800: .*name\[0\] is no longer 'shoulder'"):
        read(saved(f"{first}arm/elbow,shoulder{last}"))


@pytest.mark.parametrize("delimiter", [" ", ",", ";"])
def test_an_rtde_recording(delimiter):
    data = motion(joints=6)
    fields = {"target_q": data.position + 0.01, "target_qd": data.velocity + 0.01}
    fields |= {"actual_q": data.position, "actual_qd": data.velocity, "actual_current": data.effort}
    names = ["timestamp", *(f"{field}_{k}" for field in fields for k in range(6))]
    text = text_of([names, *np.column_stack([data.time, *fields.values()])])
    log, samples = read(saved(text.replace(",", delimiter)))
    assert (log.joints, log.interface) == (UR, "position")
    assert_states(samples, data)
    assert_array_equal(samples.command, fields["target_q"])
    assert_array_equal(read("log.csv", interface="velocity")[1].command, fields["target_qd"])


@pytest.mark.parametrize("change", [None, *SPREADSHEETS, "semicolons", "padding"])
def test_the_command_that_a_refusal_prints_reads_the_table(capsys, change):
    path = saved(SAVED_AS[change](own_table()) if change else own_table())
    assert main(["fit", path, "--out", "m.npz"]) == 1
    problem, advice = capsys.readouterr().err.splitlines()
    assert "'remark', 'angle 1 (deg)'" in problem.lower()
    with open_log(parse(shlex.split(advice.partition(": amn ")[2]))) as log:
        samples = log.read()
    assert (log.joints, log.interface, log.rate) == (["joint1", "joint2"], "effort", 100)
    assert_allclose(samples.position, DATA.position[:, :2], atol=1e-12)
    assert_allclose(samples.command, DATA.command[:, :2])


def test_a_columns_name_stays_text_in_the_printed_command(capsys):
    names = ["-time", "$(reboot) 'a=b' angle", "`x`"]
    assert main(["fit", saved(text_of([names, [0, 1, 2], [1, 2, 3]])), "--out", "m.npz"]) == 1
    args = parse(shlex.split(capsys.readouterr().err.partition("try: amn ")[2]))
    assert [column.rpartition("=")[0] for column in args.column] == names[:2]


def test_columns_by_number_with_dates_and_no_header():
    times = np.datetime64("2026-03-01T12:00:00") + np.arange(400) * np.timedelta64(10, "ms")
    path = saved(text_of(zip(times, DATA.position[:, 0], DATA.effort[:, 0], strict=True)))
    log, samples = read(path, columns={"1": "time", "2": "a/position", "3": "a/effort"})
    assert (log.rate, log.rows) == (100, 400)
    assert_array_equal(samples.effort, DATA.effort[:, :1])


@pytest.mark.parametrize("name", ["a/position", "Angle"])
def test_a_row_of_units_under_the_names(name):
    path = saved(f"Run 3\ntime,{name},note\n[ms],[deg],-\n0,90,ok\n10,180,ok\n")
    log, samples = read(path, derive=False, columns={name: "a/position"})
    assert log.rate == 100
    assert_allclose(samples.position.ravel(), [np.pi / 2, np.pi])


def test_a_given_column_displaces_the_files_own():
    path = saved("time,t,a/position,a/effort,a/command\n9,0,1.5,2,7\n9,0.01,1.6,3,7\n")
    _, samples = read(path, derive=False, columns={"T": "time", "a/effort": "a/command"})
    assert (samples.time.tolist(), samples.command.tolist()) == ([0, 0.01], [[2], [3]])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"Angle 3": "a/position"}, "no column 'Angle 3'. Its columns are 'Elapsed"),
        ({"Angle 1": "a/angle"}, "use time or <joint>/<quantity>"),
        ({"Cmd 1": "a/command"}, "no joint positions"),
        ({"Angle 1": "a/position", "Angle 2": "a/position"}, "mean the same"),
    ],
)
def test_wrong_columns_are_named(columns, message):
    with pytest.raises(LogError, match=message):
        read(saved(own_table()), columns=columns)


def lerobot(names, robot, scale):
    pyarrow = pytest.importorskip("pyarrow")
    from pyarrow import parquet

    features = {name: {"shape": [3], "names": names} for name in ("action", "observation.state")}
    for folder in ("set/meta", "set/data/chunk-000"):
        Path(folder).mkdir(parents=True)
    info = {"fps": 100, "robot_type": robot, "features": features}
    Path("set/meta/info.json").write_text(json.dumps(info))
    for episode, part in enumerate(np.split(scale * DATA.position, 2)):
        columns = {"action": (part + 0.01 * scale).tolist(), "observation.state": part.tolist()}
        columns |= {"timestamp": np.arange(200) / 100, "episode_index": [episode] * 200}
        file = f"set/data/chunk-000/episode_{episode:06}.parquet"
        parquet.write_table(pyarrow.table(columns), file)
    return Path(file)


@pytest.mark.parametrize(
    ("names", "robot", "scale"),
    [
        ([f"{joint}.pos" for joint in JOINTS], "so101_follower", 180 / np.pi),
        ({"motors": JOINTS}, "aloha", 1),
        (None, None, 1),
    ],
)
def test_a_lerobot_dataset(names, robot, scale):
    file = lerobot(names, robot, scale)
    log, samples = read("set", joints=JOINTS)
    assert (log.joints, log.interface, log.rate, log.rows) == (JOINTS, "position", 100, 400)
    assert_allclose(samples.command, DATA.position + 0.01, atol=1e-12)
    assert [len(run) for run in stretches(samples.time, 0.01)] == [200, 200]
    assert_allclose(read(file)[1].position, DATA.position[200:], atol=1e-12)
    file.write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(LogError, match=f"{file.name} is damaged.*lfs"):
        read("set")


def test_any_parquet_table():
    path = lerobot(None, None, 1).rename("table.parquet")
    with pytest.raises(LogError, match=r"Its columns are 'action\[0\]'"):
        read(path)
    _, samples = read(path, columns={"observation.state[2]": "a/position"})
    assert_array_equal(samples.position, DATA.position[200:, 2:])


@pytest.mark.parametrize("stamped", [False, True])
def test_a_bag_of_a_mobile_base(stamped):
    types = store().types

    def make(name, *fields):
        return types[f"geometry_msgs/msg/{name}"](*fields)

    def twist(forward, turning):
        return make("Twist", make("Vector3", forward, 0, 0), make("Vector3", 0, 0, turning))

    pose = make("Pose", make("Point", 1, 2, 3), make("Quaternion", 0, 0, 0, 1))
    pose, messages = make("PoseWithCovariance", pose, np.ones(36)), []
    for time, speeds in zip(DATA.time, DATA.position[:, :2], strict=True):
        header = joint_state(time, []).header
        measured = make("TwistWithCovariance", twist(*speeds), np.ones(36))
        sent = (
            make("TwistStamped", header, twist(*speeds * 1.2)) if stamped else twist(*speeds * 1.2)
        )
        odometry = types["nav_msgs/msg/Odometry"](header, "base_link", pose, measured)
        messages += [(time, "/odom", odometry), (time + 0.001, "/cmd_vel", sent)]
    with pytest.raises(LogError) as refusal:
        read(path := write_bag(Path("b"), messages))
    assert refusal.value.options_to_try == ["--interface", "twist"]
    log, samples = read(path, interface="twist")
    assert (log.joints, log.interface) == (["linear_x", "angular_z"], "twist")
    assert_array_equal(samples.position, DATA.position[:, :2])
    assert_array_equal(samples.command, DATA.position[:, :2] * 1.2)


def test_a_bag_of_a_slow_loop_holds_its_output_and_has_no_angles():
    number, level = store().types["std_msgs/msg/Float64"], 300 + 5.0 * np.arange(50)
    messages = [(9 + 10 * k, "/tank/level", number(x)) for k, x in enumerate(level)]
    messages += [(10, "/tank/valve", number(0.2)), (260, "/tank/valve", number(0.7))]
    messages += [
        (10, "/tank/setpoint", number(1)),
        (10, "/amn_controller/level/learned", number(1)),
    ]
    path = write_bag(Path("b"), messages)
    with pytest.raises(LogError, match=r"/tank/level, /tank/valve\. Choose one with --state-topic"):
        read(path, interface="process")
    log, samples = read(path, interface="process", state_topic="/tank/level")
    assert (log.joints, log.command_topic, log.rate) == (["level"], "/tank/valve", 0.1)
    assert samples.command.ravel().tolist() == [0.2] * 25 + [0.7] * 25
    assert_allclose(samples.velocity, 0.5)


def test_commands_on_a_joint_state_topic_of_any_name():
    def bag(name, topic):
        rows = zip(DATA.time, DATA.position + 0.1, strict=True)
        sent = [(t + 0.001, topic, joint_state(t, JOINTS, q)) for t, q in rows]
        return write_bag(Path(name), states(DATA) + sent)

    assert read(bag("a", "/target_joint_states"))[0].interface == "position"
    log, _ = read(leader := bag("b", "/leader/joint_states"), state_topic="/joint_states")
    assert "If /leader/joint_states holds commands, give --command-topic." in log.notes
    assert_allclose(
        read(leader, command_topic="/leader/joint_states")[1].command, DATA.position + 0.1
    )


def test_a_controller_state_without_an_output_gives_its_reference():
    types = store(ros1=True).types

    def point(position):
        since = types["builtin_interfaces/msg/Duration"](0, 0)
        return types["trajectory_msgs/msg/JointTrajectoryPoint"](position, *np.empty((3, 0)), since)

    state = types["control_msgs/msg/JointTrajectoryControllerState"]
    messages = [
        (
            t,
            "/c/state",
            state(joint_state(t, [], ros1=True).header, JOINTS, *map(point, (q + 0.1, q, q))),
        )
        for t, q in zip(DATA.time, DATA.position, strict=True)
    ]
    log, samples = read(write_bag(Path("old.bag"), messages))
    assert log.interface == "position"
    assert_allclose(samples.command, DATA.position + 0.1)


@needs_public_logs
@pytest.mark.parametrize(
    ("name", "joints", "interface", "rate"),
    [
        ("ur_rtde.csv", 6, "position", 125),
        ("tclab.txt", 2, "process", 1),
        ("pendulum.csv", 2, "effort", 500),
    ],
)
def test_public_tables_need_no_options(name, joints, interface, rate):
    log, _ = read(PUBLIC / name)
    assert (len(log.outputs), log.interface) == (joints, interface)
    assert log.rate == pytest.approx(rate, rel=0.1)


@needs_public_logs
def test_the_public_lerobot_dataset_equals_its_conversion():
    pytest.importorskip("pyarrow")
    (log, samples), (other, converted) = read(PUBLIC / "so101_lerobot"), read(PUBLIC / "so101.csv")
    assert (log.joints, log.interface) == (other.joints, "position")
    assert len(stretches(samples.time, 1 / log.rate)) == 4
    assert_allclose(samples.position, converted.position, atol=1e-4)
    assert_allclose(samples.command, converted.command, atol=1e-4)
