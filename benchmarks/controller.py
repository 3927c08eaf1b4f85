"""Controller.step beside RLS on random Fourier features, and its cost from 1 to 30 joints."""

import time

import numpy as np
from scipy.linalg.blas import dsymv, dsyr

from amn_control import Controller
from amn_control.simulation.arm import Arm
from amn_control.simulation.plant import follow
from amn_control.simulation.urdf import chain

FEATURES, ROUND = 500, 250


class FourierRls:
    """Predicts and updates all joints with one shared covariance, on symmetric BLAS routines."""

    def __init__(self, joints: int) -> None:
        rng = np.random.default_rng(0)
        self.frequencies = rng.normal(0, 0.3, (FEATURES, 3 * joints))
        self.phases = rng.uniform(0, 2 * np.pi, FEATURES)
        self.weights = np.zeros((joints, FEATURES))
        self.covariance = np.asfortranarray(np.eye(FEATURES))

    def step(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        features = np.cos(self.frequencies @ x + self.phases)
        predicted = self.weights @ features
        gain = dsymv(1.0, self.covariance, features)
        scale = 1 / (1 + features @ gain)
        self.weights += ((y - predicted) * scale)[:, None] * gain
        dsyr(-scale, gain, a=self.covariance, overwrite_a=True)
        return predicted


def measure(joints: int, described: bool, learn: float, timed: float) -> str:
    """Learn in closed loop, then time the steps that follow, replayed in turns with the peer."""
    arm = Arm(urdf=chain(joints))
    arm.gains[1] /= 3
    parameters = arm.parameters() | ({} if described else {"robot_description": ""})
    recorder, ours = Controller.from_parameters(parameters), Controller.from_parameters(parameters)
    rows: list[tuple] = []

    def record(*row: object) -> np.ndarray:
        rows.append((row, recorder.step(*row)))
        return rows[-1][1]

    follow(arm, record, arm.motion(learn + timed + 3))
    first, end = round(learn * arm.rate), round((learn + timed) * arm.rate)
    for row, _ in rows[:first]:
        ours.step(*row)
    peer, clock, own, peers = FourierRls(joints), time.perf_counter_ns, [], []
    for start in range(first, end, ROUND):
        for row, _ in rows[start : start + ROUND]:
            began = clock()
            ours.step(*row)
            own.append(clock() - began)
        for row, command in rows[start : start + ROUND]:
            x, began = row[3].ravel(), clock()
            peer.step(x, command)
            peers.append(clock() - began)
    mean, p99, peer_mean = np.mean(own) / 1e3, np.percentile(own, 99) / 1e3, np.mean(peers) / 1e3
    model = ours.snapshot().learner
    megabytes = sum(array.nbytes for array in model.to_contents()[1].values()) / 1e6
    visited = max(model.health(j).visited for j in range(joints))
    return (
        f"{joints:6} {'yes' if described else 'no':>5} {mean:8.1f} {p99:7.1f} {peer_mean:8.1f} "
        f"{peer_mean / mean:7.1f}x {p99 / peer_mean:9.2f} {visited:8} {megabytes:9.1f}"
    )


def main() -> None:
    print("joints  URDF  mean us  p99 us  peer us   faster  p99/peer  visited  model MB")
    for described in (True, False):
        print(measure(7, described, learn=120, timed=20), flush=True)
        for joints in (1, 3, 14, 30):
            print(measure(joints, described, learn=20, timed=5), flush=True)


if __name__ == "__main__":
    main()
