"""One Float64 topic per joint and signal. A topic costs nothing until someone listens."""

from typing import Any

from std_msgs.msg import Float64

from amn_control.control.settings.node import SIGNALS, topic_token
from amn_control.ros.loop import Loop


class TelemetryTopics:
    def __init__(self, loop: Loop, joints: list[str], rate: float) -> None:
        self.heard: list[tuple[Any, int, int]] = []
        self._topics = [
            (loop.publisher(Float64, f"~/{topic_token(joint)}/{signal}"), row, j)
            for j, joint in enumerate(joints)
            for row, signal in enumerate(SIGNALS)
        ]
        self._gap, self._sent_at = 0.99 / rate, 0.0
        self._message = Float64()

    def find_listeners(self) -> None:
        self.heard = [topic for topic in self._topics if topic[0].get_subscription_count()]

    def publish(self, time: float, controller: Any) -> None:
        if abs(time - self._sent_at) >= self._gap:
            self._sent_at, values = time, controller.telemetry
            for publisher, row, joint in self.heard:
                self._message.data = values[row].item(joint)
                publisher.publish(self._message)
