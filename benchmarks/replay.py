"""Replay's speed and memory on a seven-joint arm at 500 Hz, reading included.

Each log is replayed by `amn replay` in a process of its own, start-up and report included.
`--minutes 60` gives the figure for an hour, and needs about 1.5 GB of scratch space.
"""

import argparse
import os
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from amn_control.experiments.logs.csv_writer import write_csv
from amn_control.simulation.arm import Arm
from amn_control.simulation.plant import follow, pid
from amn_control.simulation.urdf import chain

JOINTS, RATE, LAP_SECONDS = 7, 500, 30
STATE, ARRAY = "sensor_msgs/msg/JointState", "std_msgs/msg/Float64MultiArray"


def record_laps(arm: Arm, laps: int) -> np.ndarray:
    """Rows of positions, velocities and commands. Each lap starts and ends at the same pose."""
    policy, rows = pid(arm), []

    def recording(*signals: np.ndarray) -> np.ndarray:
        command = policy(*signals)
        rows.append(np.concatenate([*signals[1:3], command]))
        return command

    for seed in range(laps):
        follow(arm, recording, arm.motion(LAP_SECONDS, seed))
    return np.array(rows)


def write_bag(
    path: Path, plugin: StoragePlugin, joints: list[str], laps: np.ndarray, rows: int
) -> None:
    store = get_typestore(Stores.ROS2_JAZZY)
    make = store.types
    header = make["std_msgs/msg/Header"](make["builtin_interfaces/msg/Time"](0, 0), "")
    layout = make["std_msgs/msg/MultiArrayLayout"]([], 0)
    raws = []
    for position, velocity, command in laps[:rows].reshape(-1, 3, JOINTS):
        state = make[STATE](header, joints, position, velocity, command)
        sent = make[ARRAY](layout, command)
        raws.append((bytes(store.serialize_cdr(state, STATE)), store.serialize_cdr(sent, ARRAY)))
    with Writer(path, version=8, storage_plugin=plugin) as writer:
        states = writer.add_connection("/joint_states", STATE, typestore=store)
        commands = writer.add_connection("/arm/commands", ARRAY, typestore=store)
        for row in range(rows):
            state, command = raws[row % len(raws)]
            stamp = 10**9 + row * 10**9 // RATE
            stamped = state[:4] + struct.pack("<iI", *divmod(stamp, 10**9)) + state[12:]
            writer.write(states, stamp, stamped)
            writer.write(commands, stamp + 200_000, command)


def write_log(path: Path, joints: list[str], laps: np.ndarray, rows: int) -> None:
    if path.suffix != ".csv":
        return write_bag(path, StoragePlugin[path.suffix[1:].upper()], joints, laps, rows)
    names = [f"{j}/{quantity}" for quantity in ("position", "velocity", "command") for j in joints]
    numbers = np.array_split(np.arange(rows), rows // 10_000 + 1)
    blocks = (np.column_stack([some / RATE, laps[some % len(laps)]]) for some in numbers)
    write_csv(path, ["time", *names], blocks)


def replay(log: Path, *options: str) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes."""
    command = [sys.executable, "-m", "amn_control.cli", "replay", str(log), *options]
    started = time.perf_counter()
    with subprocess.Popen(
        command, cwd=log.parent, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        messages = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(messages.decode())
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=5.0, help="the longer log's length")
    parser.add_argument("--formats", nargs="+", default=["mcap", "sqlite3", "csv"])
    args = parser.parse_args()
    arm = Arm(rate=RATE, urdf=chain(JOINTS))
    laps = record_laps(arm, 2)
    print(f"{'log':<24}{'minutes':>8}{'wall s':>8}{'CPU s':>8}{'x real time':>13}{'peak MB':>9}")
    for kind in args.formats:
        for minutes in (args.minutes / 10, args.minutes):
            with tempfile.TemporaryDirectory() as folder:
                log, urdf = Path(folder, f"log.{kind}"), Path(folder, "arm.urdf")
                urdf.write_text(arm.urdf)
                write_log(log, arm.joints, laps, round(minutes * 60 * RATE))
                runs = {kind: ()}
                if kind == args.formats[0]:
                    runs[f"{kind}, with the URDF"] = ("--urdf", str(urdf))
                    if minutes < args.minutes:
                        replay(log)  # compiles
                for name, options in runs.items():
                    wall, cpu, peak = replay(log, *options)
                    figures = f"{wall:>8.1f}{cpu:>8.1f}{minutes * 60 / wall:>13.0f}{peak:>9.0f}"
                    print(f"{name:<24}{minutes:>8g}{figures}", flush=True)


if __name__ == "__main__":
    main()
