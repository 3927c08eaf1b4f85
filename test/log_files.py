"""Bags and CSV files of a small known plant, serialised by rosbags itself."""

import re
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from amn_control.experiments.logs.csv_writer import write_csv
from amn_control.experiments.logs.log import Log
from amn_control.experiments.logs.options import LogOptions
from amn_control.simulation.plant import follow, pid

JOINTS = ["shoulder", "arm/elbow", "wrist"]
CONTROLLER_STATE = "control_msgs/msg/JointTrajectoryControllerState"
START = 1_700_000_000.0
PUBLIC = Path(__file__).parents[2] / "shared" / "data"
needs_public_logs = pytest.mark.skipif(not PUBLIC.is_dir(), reason=f"no public logs in {PUBLIC}")


def continental(text):
    return text.replace(",", ";").replace(".", ",")


SAVED_AS = {
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": continental,
    "quoted decimal commas": lambda t: re.sub(r"[^;\n]+", r'"\g<0>"', continental(t)).replace(
        ";", ","
    ),
    "thousands": lambda text: continental(text).replace("\n1700000", "\n1.700.000."),
    "tabs": lambda text: text.replace(",", "\t"),
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank rows": lambda text: text.replace("\n", "\n\n,,,\n  \n", 9),
    "title rows": lambda text: "Run 3, left arm\nlogged: elbow/position\n\n" + text,
    "upper case": str.upper,
    "mixed case": lambda text: text.replace("wrist/velocity", "Wrist/Velocity"),
    "padding": lambda text: text.replace(",", " , "),
    "numpy's header": lambda text: "# " + text,
    "extra column": lambda text: text.replace("\n", ",remark\n"),
}


def read(path, derive=True, **options):
    with Log(path, LogOptions(**options)) as log:
        return log, log.read(derive)


def motion(seconds=4.0, rate=100.0, joints=3, start=0.0):
    """Smooth motion, and the efforts that a plant with inertia, friction and gravity needs."""
    time = start + np.arange(round(seconds * rate)) / rate
    speeds = np.random.default_rng(1).uniform(0.6, 4.0, (3, joints))
    phase = speeds * time[:, None, None] + np.arange(joints)
    position = 0.4 * np.sin(phase).sum(axis=1)
    velocity = 0.4 * (speeds * np.cos(phase)).sum(axis=1)
    acceleration = -0.4 * (speeds**2 * np.sin(phase)).sum(axis=1)
    command = 0.5 * acceleration + 2 * np.tanh(velocity / 0.05) + velocity + 5 * np.cos(position)
    return SimpleNamespace(
        time=START + time,
        position=position,
        velocity=velocity,
        acceleration=acceleration,
        command=command,
        effort=0.1 * command + 1,
    )


def write_log(path, data, quantities=("position", "velocity", "command"), joints=JOINTS, time=True):
    names = [f"{joint}/{quantity}" for quantity in quantities for joint in joints]
    columns = [getattr(data, quantity) for quantity in quantities]
    write_csv(path, ["time"] * time + names, [np.column_stack([data.time] * time + columns)])
    return path


@cache
def store(ros1=False):
    types = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    points = (
        ("desired", "actual", "error") if ros1 else ("reference", "feedback", "error", "output")
    )
    fields = "".join(f"trajectory_msgs/JointTrajectoryPoint {point}\n" for point in points)
    tail = "" if ros1 else "float64 speed_scaling_factor\n"
    text = f"std_msgs/Header header\nstring[] joint_names\n{fields}{tail}"
    types.register(get_types_from_msg(text, CONTROLLER_STATE))
    return types


def _doubles(values):
    return np.array(values, float)


def _header(time, ros1):
    types = store(ros1).types
    stamp = types["builtin_interfaces/msg/Time"](int(time), round(time % 1 * 1e6) * 1000)
    return types["std_msgs/msg/Header"](*[int(time * 100) % 1000] * ros1, stamp, "base")


def joint_state(time, names, position=(), velocity=(), effort=(), ros1=False):
    arrays = map(_doubles, (position, velocity, effort))
    return store(ros1).types["sensor_msgs/msg/JointState"](_header(time, ros1), names, *arrays)


def array(values, ros1=False):
    types = store(ros1).types
    dimension = types["std_msgs/msg/MultiArrayDimension"]("joints", len(values), 1)
    layout = types["std_msgs/msg/MultiArrayLayout"]([dimension], 0)
    return types["std_msgs/msg/Float64MultiArray"](layout, _doubles(values))


def controller_state(time, names, position, velocity, effort):
    types = store().types

    def point(*arrays):
        since = types["builtin_interfaces/msg/Duration"](int(time) % 7, 5)
        return types["trajectory_msgs/msg/JointTrajectoryPoint"](*map(_doubles, arrays), since)

    other = point(-position, -velocity, velocity, ())
    points = other, point(position, velocity, (), ()), other, point((), (), (), effort)
    return types[CONTROLLER_STATE](_header(time, False), names, *points, time % 1)


def states(data, topic="/joint_states", joints=JOINTS, ros1=False):
    rows = zip(data.time, data.position, data.velocity, data.effort, strict=True)
    return [(time, topic, joint_state(time, joints, *row, ros1=ros1)) for time, *row in rows]


def commands(data, topic="/arm/commands", order=slice(None), every=1, ros1=False):
    rows = zip(data.time[::every], data.command[::every, order], strict=True)
    return [(time + 0.001, topic, array(row, ros1)) for time, row in rows]


def write_bag(path: Path, messages, storage="MCAP", compression=None, little_endian=True):
    """Write (arrival time, topic, message) triples; a name ending in .bag gives ROS 1."""
    ros1 = path.suffix == ".bag"
    types = store(ros1)
    if ros1:
        writer = rosbag1.Writer(path)
        if compression:
            writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
        if compression:
            mode = rosbag2.CompressionMode[compression]
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for time, topic, message in sorted(messages, key=lambda triple: triple[0]):
            kind = getattr(message, "__msgtype__", "sensor_msgs/msg/JointState")
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=types)
            if isinstance(message, bytes):
                raw = message
            elif ros1:
                raw = types.serialize_ros1(message, kind)
            else:
                raw = types.serialize_cdr(message, kind, little_endian=little_endian)
            writer.write(connections[topic], round(time * 1e6) * 1000, raw)
    return path


def record(plant, seconds, seed=1):
    """A simulated plant under its own PID, in the form of `motion`, with no measured effort."""
    policy, rows = pid(plant), []

    def recording(time, position, velocity, reference):
        command = policy(time, position, velocity, reference)
        rows.append((START + time, position.copy(), np.array(velocity, float), command.copy()))
        return command

    follow(plant, recording, plant.motion(seconds, seed))
    time, position, velocity, command = map(np.array, zip(*rows, strict=True))
    return SimpleNamespace(
        time=time, position=position, velocity=velocity, command=command, effort=command[:, :0]
    )
