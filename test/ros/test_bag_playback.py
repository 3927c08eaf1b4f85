"""A bag played to the live passive node teaches it what `amn replay` learns."""

import numpy as np
import pytest
from log_files import commands, record, states, write_bag
from rclpy.serialization import deserialize_message
from ros_processes import make_plant
from rosbags.rosbag2 import Reader
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray

from amn_control.cli.main import main
from amn_control.control.model import Model
from amn_control.experiments.logs.contents import LogOptions
from amn_control.experiments.replay.playback import playback


@pytest.mark.parametrize("every", [1, 3])
def test_the_live_node_and_replay_learn_the_same_weights(rig, tmp_path, every):
    plant = make_plant("effort", rate=100)
    data = record(plant, seconds=8)
    sent = commands(data, every=every)[2:]  # the controller starts late
    bag = write_bag(tmp_path / "bag", states(data, joints=plant.joints) + sent)
    offline, live = tmp_path / "offline.npz", tmp_path / "live.npz"
    assert main(["replay", str(bag), "--out", str(offline), "--report", str(tmp_path / "r")]) == 0

    parameters, _ = playback(bag, {"model.path": str(live), "telemetry_rate": 1e6}, LogOptions())
    rig = rig(plant)
    topics = {"topics.state": "joint_states", "topics.nominal": "sent"}
    rig.parameters = parameters | topics | {"autostart": True, "use_sim_time": True}
    heard = []
    rig.listen(Float64, f"amn_controller/{plant.joints[0]}/prediction_error", heard.append)
    rig.start(answered=False)

    def play(state):
        """Each state waits for its telemetry, so that a busy machine loses none."""
        before = len(heard)
        rig.publish("joint_states", state)
        return lambda: len(heard) > before

    def probe(state):
        """A state that no command has answered teaches nothing."""
        state.header.stamp.sec -= 1
        return rig.spin(0.05, play(state))

    with Reader(bag) as reader:
        messages = [(connection.topic, raw) for connection, _, raw in reader.messages()]
    first = deserialize_message(messages[0][1], JointState)
    rig.wait(rig.publisher(Float64MultiArray, "sent").get_subscription_count)
    rig.wait(lambda: probe(first))
    rig.spin(0.3)
    for topic, raw in messages:
        if topic == "/joint_states":
            rig.wait(play(state := deserialize_message(raw, JointState)))
        else:
            rig.publish("sent", deserialize_message(raw, Float64MultiArray))
    state.header.stamp.sec += 1  # the node learns from a state when the next one comes
    rig.wait(play(state))
    assert rig.call("save_model").success

    expected, learned = Model.load(offline), Model.load(live)
    assert np.count_nonzero(expected.learner.weights) > 100
    # Freshly compiled code and the node's cached copy may round differently.
    np.testing.assert_allclose(learned.learner.weights, expected.learner.weights, rtol=0, atol=1e-7)
    assert learned.delay == pytest.approx(expected.delay)
    assert not rig.commands
