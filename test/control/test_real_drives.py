"""On gears with other physics than the model's terms assume."""

import numpy as np
import pytest
from closed_loop import ARMS, geared_loop, geared_model

from amn_control import Model
from amn_control.simulation.drive_train import Drive
from amn_control.simulation.geared_arm import GearedArm, work
from amn_control.simulation.plant import follow, pid, rms


def trained(interface):
    loop = geared_loop(interface)
    loop.controller.load(geared_model(interface))
    loop.settle()
    return loop


@pytest.mark.parametrize("interface", ARMS)
@pytest.mark.parametrize(("job", "least"), [("motion", 2.0), ("contour", 1.0)])
def test_it_beats_the_pid_in_fast_and_in_slow_motion(interface, job, least):
    loop, plain = trained(interface), geared_loop(interface).plant
    reference, policy = getattr(plain, job)(15, 1), pid(plain)
    follow(plain, policy, loop.rest(2))
    assert rms(follow(plain, policy, reference)) > least * loop.run(reference).rms
    assert not loop.controller.stopped


def test_a_part_is_felt_and_announcing_it_helps():
    def error(announces):
        loop = trained("effort")
        plant, controller, masses = loop.plant, loop.controller, []
        loop.run(loop.unseen())
        job, begin = plant.pick_and_place(14, 1), plant.steps

        def policy(*sample):
            k = plant.steps - begin
            if announces and job.holding[k] != job.holding[k - 1]:
                controller.set_payload(plant.part * job.holding[k])
            if k + 1 < len(job.holding) and job.holding[k] > job.holding[k + 1]:
                masses.append(controller.status().figures["payload (kg)"])
            return controller.step(*sample)

        errors = work(plant, policy, job)
        assert 0.5 * plant.part < masses[-1] < 2 * plant.part
        return rms(errors)

    assert error(True) < error(False)


def test_a_payload_that_cannot_be_is_refused():
    controller = geared_loop("effort").controller
    for mass in (-1, np.nan, 1e6):
        with pytest.raises(ValueError, match="mass must be"):
            controller.set_payload(mass)
    with pytest.raises(ValueError, match="robot_description"):
        geared_loop("effort", robot_description="").controller.set_payload(1)


def test_the_ripple_is_found_and_saved(tmp_path):
    geared_model("effort").save(tmp_path / "m.npz")
    found = np.array(Model.load(tmp_path / "m.npz").ripples)[:, 0]
    ratios = np.array([state.ratio for state in GearedArm().states])
    harmonics = (found / ratios)[found > 0]
    assert len(harmonics) >= 3 and harmonics == pytest.approx(harmonics.round(), abs=0.02)


def test_a_tight_spot_grows_a_sub_network_that_is_named_and_saved():
    tight = Drive(tight_spot=0.05, tight_width=0.3, tight_place=GearedArm().home[2])
    loop, heir = (
        geared_loop("effort", GearedArm(odd_drives={"elbow": tight})),
        geared_loop("effort"),
    )
    loop.run(loop.plant.motion(60))
    heir.controller.load(loop.controller.snapshot())
    grown = [line for line in heir.controller.status().found if "ripple" not in line]
    assert "elbow: friction that varies along its travel" in grown


def test_an_arm_on_a_wall_finds_its_gravity():
    plant = GearedArm()
    plant._model.opt.gravity[:] = 0, -9.81, 0
    loop = geared_loop("effort", plant)
    loop.run(plant.motion(45))
    assert loop.controller.snapshot().up == pytest.approx([0, 1, 0], abs=0.2)
