"""The control thread: it waits on a few subscriptions, with no executor in the way."""

import math
import threading
import time
from collections.abc import Callable
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from amn_control.ros.internals import UNSERVED, Inbox
from amn_control.ros.process import LoopNode

# Hears reliable and best-effort publishers alike.
STREAM = QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT)
RELIABLE = QoSProfile(depth=10)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Loop:
    """Delivers messages in their order of arrival, and calls `tick` about every `period`.

    Callbacks run under `lock`; other threads take it to touch what the callbacks use. While a
    callback runs, `backlog` counts the messages already waiting behind it on its topic.
    """

    def __init__(self, node: LoopNode, period: float) -> None:
        self.lock = threading.RLock()
        self.backlog = 0
        self.strict_order = False  # also for messages that arrive while others are being taken
        self.failure: Exception | None = None
        self.subscriptions: list[Any] = []
        self.publishers: list[Any] = []
        self.closers: list[Callable[[], Any]] = []  # for whatever else ends with the loop
        self._node, self.period = node, period
        self._thread: threading.Thread | None = None
        self._woke = self._stall = math.inf
        self._alarm, self._on_alarm = math.inf, lambda: None

    def subscribe(self, kind: Any, topic: str, callback: Any, qos: QoSProfile = STREAM) -> Any:
        made = self._node.create_subscription(kind, topic, callback, qos, callback_group=UNSERVED)
        self.subscriptions.append(made)
        return made

    def publisher(self, kind: Any, topic: str, qos: QoSProfile = RELIABLE) -> Any:
        self.publishers.append(
            self._node.create_publisher(kind, topic, qos, callback_group=UNSERVED)
        )
        return self.publishers[-1]

    def set_alarm(self, delay: float, callback: Callable[[], None]) -> None:
        """From a callback, ask for one more call after a delay. It replaces any earlier alarm."""
        self._alarm, self._on_alarm = time.monotonic() + delay, callback

    def start(self, owner: Any, stall: float) -> None:
        """Run `owner.tick()`, and `owner.on_stall(seconds)` after a hold-up of `stall` seconds.

        After an exception, `owner.leave()` is the last thing that runs.
        """
        self._stall = stall + self.period
        self._thread = threading.Thread(target=self._run, args=(owner,), daemon=True)
        self._thread.start()

    def held_up(self) -> bool:
        """Say whether the thread has been away for so long that `on_stall` comes next."""
        return time.monotonic() - self._woke > self._stall

    def close(self) -> None:
        thread, self._thread = self._thread, None
        if thread:
            thread.join()
        for close in self.closers:
            close()
        for subscription in self.subscriptions:
            self._node.destroy_subscription(subscription)
        for publisher in self.publishers:
            self._node.destroy_publisher(publisher)

    def _run(self, owner: Any) -> None:
        try:
            self._serve(owner)
        except Exception as error:
            try:
                owner.leave()
            finally:
                self.failure = error

    def _serve(self, owner: Any) -> None:
        inbox = Inbox(self._node, self.subscriptions)
        now = self._woke = next_tick = time.monotonic()
        while self._thread:
            inbox.wait(min(self.period, self._alarm - now))
            with self.lock:
                now = time.monotonic()
                if stalled := self.held_up():
                    owner.on_stall(now - self._woke)
                self._woke = now
                for _, callback, message, backlog in inbox.take(stalled or self.strict_order):
                    self.backlog = backlog
                    callback(message)
                if now >= self._alarm:
                    self._alarm = math.inf
                    self._on_alarm()
                if now >= next_tick:
                    next_tick = now + self.period
                    owner.tick()


class Watchdog:
    """Notices that messages have stopped. Paused simulated time does not count."""

    def __init__(self, node: LoopNode, timeout: float) -> None:
        self.timeout = timeout
        self.fed = True  # set this for each message, which is all that a message costs
        self._node = node
        self._since = 0.0

    def expired(self) -> bool:
        """Call this on every tick."""
        now = self._node.seconds()
        if self.fed or not self._since:  # simulated time is 0 until the first /clock
            self.fed, self._since = False, now
        return abs(now - self._since) > self.timeout
