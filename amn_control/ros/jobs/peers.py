"""Who else is on the command topics: a driver that listens, or a second controller."""

import math
import random
import time
from collections import deque
from typing import Any

import numpy as np

from amn_control.ros.internals import UNSERVED, take
from amn_control.ros.job import Job
from amn_control.ros.jobs.seat import Seat
from amn_control.ros.loop import STREAM
from amn_control.ros.messages.echoes import Echoes

ONLOOKERS = ("rosbag2_recorder", "_ros2cli_")  # how their nodes' names begin
DISCOVERY = 0.15  # s for the graph to show this node's new topics
LONGEST_DISCOVERY = 10.0  # s to wait for it to show a controller that is known to be there
RIVAL_MEMORY = 0.5  # s after its last command that another controller counts as running


class Peers:
    """Hearing its own commands would cost the node time. So it listens only while the graph shows
    another publisher, which may well be idle, or dead."""

    def __init__(self, job: Job, guard_topic: str) -> None:
        self.surveyed = False  # for long enough to know of a rival
        self.unheard: list[str] = []  # the topics that no driver subscribes to
        self.listening: list[Echoes] = []
        self._subscriptions: list[Any] = []
        self._job, self._guard_topic = job, guard_topic
        self._rival_at, self._sure_at = -math.inf, time.monotonic() + DISCOVERY
        self._steps, self._rival_steps = 0, deque([-math.inf] * 2, maxlen=2)
        self._patience = 0.0
        self._seat = Seat(job.node.context.get_domain_id(), job.formats)
        self._expected_until = time.monotonic() + LONGEST_DISCOVERY
        job.loop.closers.append(self._seat.close)

    def survey(self) -> None:
        """Read the graph. Call it on the executor's thread, without the lock."""
        job, node = self._job, self._job.node
        guards = _nodes(node.get_subscriptions_info_by_topic(self._guard_topic))
        ours = {*guards, (node.get_namespace(), node.get_name())}
        unheard, shared = [], False
        for topic, (publisher, _) in zip(job.formats, job.outputs, strict=True):
            others = set(_nodes(node.get_subscriptions_info_by_topic(topic))) - ours
            drivers = [name for _, name in others if not name.startswith(ONLOOKERS)]
            if not (drivers and publisher.get_subscription_count()):
                unheard.append(topic)
            publishers = _nodes(node.get_publishers_info_by_topic(topic))
            shared |= sum(name not in guards for name in publishers) > 1
        if shared and not self.listening:
            self._listen()
            self._sure_at = time.monotonic() + RIVAL_MEMORY / 2
        elif not shared:
            self.close()
        unseen = self._seat.taken() and not shared and time.monotonic() < self._expected_until
        with job.lock:
            self.unheard = unheard
            self.surveyed |= time.monotonic() > self._sure_at and not unseen
            self._read()

    def close(self) -> None:
        with self._job.lock:
            subscriptions, self._subscriptions, self.listening = self._subscriptions, [], []
        for subscription in subscriptions:
            self._job.node.destroy_subscription(subscription)

    def sent(self, command: np.ndarray) -> None:
        for echoes in self.listening:
            echoes.expect(command)

    def rival(self) -> bool:
        """Say whether another controller has just commanded."""
        self._read()
        return time.monotonic() - self._rival_at < RIVAL_MEMORY

    def rival_in_control(self) -> bool:
        """Say whether it commands often enough to close a loop. Call this once for each state."""
        self._steps += not self._job.loop.backlog  # commands are read ahead of queued states
        return self._steps - self._rival_steps[0] < self._patience

    def forget(self) -> None:
        """What was heard until now was the guard."""
        self._read()
        self._rival_at, self._patience = -math.inf, 0.0

    def _listen(self) -> None:
        job = self._job
        with job.lock:  # first, so that every echo is expected
            self.listening = [Echoes(form) for form in job.formats.values()]
        self._subscriptions = [
            job.node.create_subscription(form.kind, topic, id, STREAM, callback_group=UNSERVED)
            for topic, form in job.formats.items()
        ]

    def _read(self) -> None:
        foreign = [
            sum(echoes.foreign(message) is not None for _, _, message, _ in take(subscription))
            for subscription, echoes in zip(self._subscriptions, self.listening, strict=False)
        ]
        if any(foreign):
            self._rival_at = time.monotonic()
            self._rival_steps.extend([self._steps] * max(foreign))
            # Two nodes like this one must not fall silent and speak up in step.
            states = self._job.settings["timeouts.guard"] / self._job.period
            self._patience = states * random.uniform(1, 2)


def _nodes(endpoints: list[Any]) -> list[tuple[str, str]]:
    return [(endpoint.node_namespace, endpoint.node_name) for endpoint in endpoints]
