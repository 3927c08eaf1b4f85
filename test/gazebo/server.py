"""Headless Gazebo, stepped on request: `server.py SOCKET WORLD STATE_TOPIC FORCE_TOPIC...`.

This runs on Gazebo's own Python 3.11, and so must not import amn_control. Each request holds the
joints' forces, or None to send none. The answer is their names, positions and velocities.
"""

import queue
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

from gz.msgs.double_pb2 import Double
from gz.msgs.model_pb2 import Model
from gz.sim import TestFixture
from gz.transport import Node


def serve(client, world, state_topic, *force_topics):
    fixture = TestFixture(world)
    fixture.finalize()
    server, transport, states = fixture.server(), Node(), queue.SimpleQueue()
    transport.subscribe(Model, state_topic, states.put)
    publishers = [transport.advertise(topic, Double) for topic in force_topics]
    with suppress(EOFError):  # the client has finished
        while True:
            if (forces := client.recv()) is not None:
                for publisher, force in zip(publishers, forces, strict=True):
                    publisher.publish(Double(data=force))
            server.run(True, 1, False)
            joints = states.get(timeout=30).joint
            client.send([(j.name, j.axis1.position, j.axis1.velocity) for j in joints])
    transport.unsubscribe(state_topic)


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])), *sys.argv[2:])
