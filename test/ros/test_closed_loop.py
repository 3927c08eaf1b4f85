"""Learning through real DDS, on each job's own topics."""

import signal

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Twist
from ros_processes import make_plant
from std_msgs.msg import Float64
from std_srvs.srv import SetBool

from amn_control.ros.messages.waypoints import trajectory_message
from amn_control.simulation.plant import follow, pid, rms
from amn_control.simulation.tank import Tank


def pid_error(plant, motion):
    return rms(follow(plant, pid(plant), motion)[len(motion) // 4 :])


def follow_trajectory(rig, motion):
    plant = rig.plant
    times = np.arange(len(motion)) / plant.rate
    points = np.r_[0 : len(motion) - 1 : 10, len(motion) - 1]
    rig.start_goal(times[points], motion[points], rig.stamp)
    errors = []
    for rows in motion:
        errors.append(rows[0] - plant.position)
        rig.exchange()
    return np.array(errors)


def test_an_arm_learns_reports_and_tracks_as_well_after_a_restart(rig, tmp_path):
    rig = rig(make_plant("effort", rate=250), model__path=str(tmp_path / "model.npz")).start()
    plant = rig.plant
    follow_trajectory(rig, plant.motion(30, seed=1))
    assert rig.call("freeze_learning").success
    heard = {name: [] for name in ("tracking_error", "feedback", "learned", "prediction_error")}
    for name, values in heard.items():
        rig.listen(Float64, f"amn_controller/shoulder/{name}", values.append)
    unseen = plant.motion(6, seed=2)
    bound = pid_error(make_plant("effort", rate=250), unseen) / 8
    assert rms(follow_trajectory(rig, unseen)[len(unseen) // 4 :]) < bound

    error, feedback, learned, _ = ([m.data for m in values[-100:]] for values in heard.values())
    assert all(heard.values())
    assert rms(error) < 2 * bound
    assert rms(learned) > 5 * rms(feedback)
    rig.wait(lambda: "frozen" in rig.value("learning"))
    rig.wait(lambda: rig.status["amn_controller"].level == DiagnosticStatus.OK)
    assert rig.value("missed states") == "0"

    rig.controller.send_signal(signal.SIGTERM)
    rig.controller.wait()
    rig.start()
    assert rms(follow_trajectory(rig, unseen)[len(unseen) // 4 :]) < bound


def test_a_base_learns(rig):
    rig = rig("twist").start()
    rig.follow(rig.plant.motion(70, seed=1))
    unseen = rig.plant.motion(20, seed=2)
    errors = rig.follow(unseen)[len(unseen) // 4 :]
    assert rms(errors) < pid_error(make_plant("twist"), unseen) / 1.5


class UnsteadySupply(Tank):
    @property
    def supply(self):
        return 1 + 0.15 * np.sin(0.4 * self.time)

    def _advance(self, command):
        super()._advance(command * self.supply)


def test_a_loop_learns_from_an_extra_input(rig):
    rig = rig(UnsteadySupply(), model__extra_inputs=["supply"]).start()
    rig.wait(lambda: "no finite value on supply" in rig.says())

    def with_supply(message):
        rig.publish("supply", Float64(data=rig.plant.supply))
        return [message]

    rig.follow(rig.plant.motion(300, seed=1), change=with_supply)
    unseen = rig.plant.motion(100, seed=2)
    errors = rig.follow(unseen, change=with_supply)[len(unseen) // 4 :]
    assert rms(errors) < pid_error(UnsteadySupply(), unseen) / 2


def test_the_excitation_starts_and_stops_by_service(rig):
    rig = rig(make_plant("position", rate=100), excitation__reach=0.2).start()
    start = rig.plant.position.copy()
    assert rig.call("excite", SetBool, data=True).success
    poses = [(rig.exchange(), rig.plant.position.copy())[1] for _ in range(600)]
    assert 0.03 < np.abs(poses - start).max() < 0.25
    assert "moving" in rig.call("excite", SetBool, data=True).message
    assert rig.call("excite", SetBool, data=False).success
    for _ in range(200):
        rig.exchange()
    assert np.abs(rig.plant.velocity).max() < 0.01


def test_commands_can_go_to_one_topic_per_joint(rig):
    rig = rig("position", topics__joint_commands=["first", "second", "third"])
    heard = {}
    for topic in rig.parameters["topics.joint_commands"]:
        rig.listen(Float64, topic, lambda message, topic=topic: heard.update({topic: message.data}))
    rig.start(answered=False)
    rig.wait(lambda: rig.send_state() or len(heard) == 3)
    pose = [heard[topic] for topic in ("first", "second", "third")]
    assert pose == pytest.approx(rig.plant.position, abs=1e-3)
    assert not rig.commands


def test_a_wrong_message_type_and_a_bad_trajectory_are_named(rig):
    base = rig("twist")
    base.publisher(Twist, "cmd_vel")
    base.start(answered=False)
    base.wait(lambda: "publishes geometry_msgs/msg/Twist on" in base.says())
    assert "uses TwistStamped" in base.says()

    arm = rig().start()
    message = trajectory_message(["other"], 0.0, np.ones(1), np.zeros((1, 3, 1)))
    arm.publish("amn_controller/joint_trajectory", message)
    arm.wait(lambda: "rejected a trajectory: its joints are ['other']" in arm.says())
