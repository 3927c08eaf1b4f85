"""Every use of what rclpy does not promise to keep. Check this file against each ROS release.

`python benchmarks/node.py` measures what the first two buy: its echo node uses the executor, and
`--sim-time` adds the ticks of a simulator.
"""

import threading
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, override

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.time import Time

# When it arrived in ns, its callback, the message, and how many wait behind it on its topic.
type Delivery = tuple[int, Callable[[Any], None], Any, int]


class _Unserved(ReentrantCallbackGroup):
    @override
    def can_execute(self, entity: Any) -> Any:
        return False


UNSERVED = _Unserved()  # the executor leaves this group's entities out of its wait set


def take(subscription: Any) -> list[Delivery]:
    """Return the messages that wait on a subscription of the group UNSERVED."""
    handle, kind, messages = subscription.handle, subscription.msg_type, []
    while taken := handle.take_message(kind, False):
        messages.append(taken)
    callback, last = subscription.callback, len(messages) - 1
    return [
        # Cyclone DDS gives no time of arrival.
        (info["received_timestamp"] or info["source_timestamp"], callback, message, last - count)
        for count, (message, info) in enumerate(messages)
    ]


class Inbox:
    """Subscriptions that one thread waits on. An executor costs more than a control step."""

    def __init__(self, node: Node, subscriptions: Sequence[Any]) -> None:
        self._subscriptions = list(subscriptions)
        self._handles = [subscription.handle for subscription in subscriptions]
        context: Any = node.context.handle
        self._waiting: Any = rclpy_implementation.WaitSet(
            len(self._handles), 0, 0, 0, 0, 0, context
        )

    def wait(self, seconds: float) -> None:
        """Return when a message is there, or after this long."""
        self._waiting.clear_entities()
        for handle in self._handles:
            self._waiting.add_subscription(handle)
        self._waiting.wait(int(1e9 * max(seconds, 0.0)))

    def take(self, thorough: bool = False) -> list[Delivery]:
        """Return what ended the wait, in order of arrival. `thorough` adds all that came since."""
        batch: list[Delivery] = []
        for index, subscription in enumerate(self._subscriptions):
            if self._waiting.is_ready("subscription", index):
                batch += take(subscription)
        while thorough and (more := [d for each in self._subscriptions for d in take(each)]):
            batch += more
        batch.sort(key=itemgetter(0))
        return batch


class LazyClockNode(Node):
    """A node that reads `/clock` only when asked the time.

    A simulator ticks at 1 kHz, and the executor would spend more on that than control costs.
    """

    _ticks: Any = None
    _tick_lock = threading.Lock()

    @override
    def create_subscription(self, msg_type: Any, topic: str, *args: Any, **options: Any) -> Any:
        if topic != "/clock":
            return super().create_subscription(msg_type, topic, *args, **options)
        self._ticks = super().create_subscription(msg_type, topic, *args, callback_group=UNSERVED)
        return self._ticks

    @override
    def destroy_subscription(self, subscription: Any) -> bool:
        if subscription is self._ticks:
            self._ticks = None
        return super().destroy_subscription(subscription)

    @property
    def simulated(self) -> bool:
        return self._ticks is not None

    def now(self) -> Time:
        """Return ROS time."""
        if (ticks := self._ticks) is not None:
            with self._tick_lock:
                if taken := ticks.handle.take_message(ticks.msg_type, False):
                    ticks.callback(taken[0])
        return self.get_clock().now()


def given_parameters(node: Node) -> list[str]:
    """Return the names passed in. rclpy's option to declare them all fails on an empty list."""
    return list(node._parameter_overrides)
