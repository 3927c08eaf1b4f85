"""The messages on /diagnostics."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from amn_control.ros.internals import UNSERVED
from amn_control.ros.job import Job
from amn_control.ros.process import LoopNode

PERIOD = 1.0  # s


class Diagnostics:
    def __init__(self, node: LoopNode) -> None:
        self._node = node
        self._publisher = node.create_publisher(
            DiagnosticArray, "/diagnostics", 10, callback_group=UNSERVED
        )
        self._errors: Sequence[str] = ()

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
        self._errors = errors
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


def missing_states(job: Job) -> Iterator[str]:
    if job.lost:
        topic, joints = job.settings["topics.state"], ", ".join(job.states.missing())
        if np.isnan(job.states.position).any():
            yield f"no state yet for {joints} on {topic}"
        else:
            yield f"states stopped for {joints} on {topic}"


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
