"""The messages on /diagnostics."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from amn_control.ros.internals import UNSERVED
from amn_control.ros.job import Job
from amn_control.ros.process import HOUSEKEEPING_PERIOD, LoopNode

PERIOD = 1.0  # s


class Diagnostics:
    def __init__(self, node: LoopNode) -> None:
        self._node = node
        self._publisher = node.create_publisher(
            DiagnosticArray, "/diagnostics", 10, callback_group=UNSERVED
        )
        self._errors: Sequence[str] = ()
        self._published_at = -math.inf

    def due(self) -> bool:
        """Say whether a period is over, to the nearest housekeeping."""
        return time.monotonic() - self._published_at > PERIOD - HOUSEKEEPING_PERIOD / 2

    def publish(
        self,
        state: str,
        errors: Sequence[str] = (),
        warnings: Sequence[str] = (),
        values: Mapping[str, Any] | None = None,
    ) -> None:
        """The message is the errors and warnings, or else the state. New errors are logged."""
        for error in set(errors) - set(self._errors):
            self._node.get_logger().error(error)
        self._errors, self._published_at = errors, time.monotonic()
        level = DiagnosticStatus.WARN if warnings else DiagnosticStatus.OK
        status = DiagnosticStatus(
            name=self._node.get_fully_qualified_name()[1:],
            hardware_id="none",
            level=DiagnosticStatus.ERROR if errors else level,
            message="; ".join([*errors, *warnings]) or state,
            values=[
                KeyValue(key=key, value=f"{value:.6g}" if isinstance(value, float) else str(value))
                for key, value in {"state": state, **(values or {})}.items()
            ],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.now().to_msg()
        self._publisher.publish(message)


def wrong_types(job: Job) -> Iterator[str]:
    """Name the topics whose other end uses another message type, and so hears nothing."""
    node = job.node
    ours: list[tuple[Any, str]] = [(s, "publishes") for s in node.subscriptions]
    ours += [(publisher, "expects") for publisher, _ in job.outputs]
    types = dict(node.get_topic_names_and_types())
    for entity, verb in ours:
        topic, wanted = entity.topic_name, entity.msg_type.__name__
        for found in types.get(topic, ()):
            if found.rpartition("/")[2] != wanted:
                yield f"another node {verb} {found} on {topic}, where this one uses {wanted}"
