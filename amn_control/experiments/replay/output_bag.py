"""What the passive node would publish and learn, with the topics written to a bag."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from amn_control.control.controller import Controller
from amn_control.control.model import Model
from amn_control.control.settings.node import SIGNALS, topic_token
from amn_control.experiments.logs.log import Log
from amn_control.experiments.replay.run import model_of, node_parameters, observe

_NODE = "amn_controller"
_FLOAT64 = np.dtype([("encapsulation", ">u4"), ("data", "<f8")])
_LITTLE_ENDIAN_CDR = 0x00010000


def learn_all(log: Log, parameters: Mapping[str, Any], bag: Path | None = None) -> Model:
    """Learn from the whole log, and return the model that the passive node would end with."""
    controller = Controller.from_parameters(node_parameters(log, parameters))
    chunks = log.chunks(derive=False, progress="Learning from all rows")
    if bag is None:
        for rows in chunks:
            observe(controller, log, rows)
        return model_of(controller, log)
    with Writer(bag, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        topics = _Topics(writer, controller)
        for rows in chunks:
            start = 0
            for row, time in enumerate(rows.time.tolist()):
                if topics.due(time):
                    observe(controller, log, rows[start : row + 1])
                    topics.publish(time)
                    start = row + 1
            observe(controller, log, rows[start:])
    return model_of(controller, log)


class _Topics:
    def __init__(self, writer: Writer, controller: Controller) -> None:
        self._writer, self._controller = writer, controller
        self._types = get_typestore(Stores.ROS2_JAZZY)
        self._signals = [
            self._connect(f"/{_NODE}/{topic_token(joint)}/{signal}", "std_msgs/msg/Float64")
            for signal in SIGNALS
            for joint in controller.joints
        ]
        self._diagnostics = self._connect("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
        self._gap = 0.99 / controller.settings["telemetry_rate"]
        self._sent_at = self._diagnosed_at = -np.inf
        self._messages = np.zeros(len(self._signals), _FLOAT64)
        self._messages["encapsulation"] = _LITTLE_ENDIAN_CDR

    def due(self, time: float) -> bool:
        return time >= 0 and abs(time - self._sent_at) >= self._gap

    def publish(self, time: float) -> None:
        self._sent_at, stamp = time, round(time * 1e9)
        self._messages["data"] = np.concatenate(self._controller.telemetry)
        for connection, raw in zip(self._signals, self._messages.view("V12").tolist(), strict=True):
            self._writer.write(connection, stamp, raw)
        if abs(time - self._diagnosed_at) >= 1:
            self._diagnosed_at = time
            self._writer.write(self._diagnostics, stamp, self._diagnose(stamp))

    def _connect(self, topic: str, kind: str) -> Any:
        return self._writer.add_connection(topic, kind, typestore=self._types)

    def _diagnose(self, stamp: int) -> Any:
        def make(kind: str, *fields: Any) -> Any:
            return self._types.types[kind.replace("/", "/msg/")](*fields)

        status = self._controller.status()
        values = [
            make("diagnostic_msgs/KeyValue", k, f"{v:.6g}") for k, v in status.figures.items()
        ]
        level, text = int(bool(status.warnings)), "; ".join(status.warnings) or status.learning
        entry = make("diagnostic_msgs/DiagnosticStatus", level, _NODE, text, "none", values)
        header = make("std_msgs/Header", make("builtin_interfaces/Time", *divmod(stamp, 10**9)), "")
        message = make("diagnostic_msgs/DiagnosticArray", header, [entry])
        return self._types.serialize_cdr(message, self._diagnostics.msgtype)
