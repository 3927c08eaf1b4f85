"""All that exists between configure and cleanup."""

import gc
import math
import time
from typing import Any

from amn_control.control.controller import Controller
from amn_control.control.settings.schema import Settings, validate
from amn_control.ros.diagnostics import wrong_types
from amn_control.ros.jobs.arm import ArmJob
from amn_control.ros.jobs.base import BaseJob
from amn_control.ros.jobs.control import ControlJob, Counts
from amn_control.ros.jobs.relay import RelayJob
from amn_control.ros.jobs.setpoint import SetpointJob
from amn_control.ros.node.model_store import ModelStore, identity
from amn_control.ros.node.services import create_services
from amn_control.ros.problems import Problems
from amn_control.ros.process import LoopNode
from amn_control.ros.wiring import complete, is_base, plant_of, resolved


class Session:
    """Its methods run on the executor's thread."""

    def __init__(self, node: LoopNode, values: dict[str, Any]) -> None:
        settings = resolved(node, complete(validate(values)))
        if gc.get_freeze_count():  # an earlier session is among what was frozen
            gc.unfreeze()
            gc.collect()
        known = identity(settings["model.path"])
        controller = Controller.from_parameters(values)
        self.job = job = _job_for(settings)(node, settings, controller, Problems(node.get_logger()))
        try:
            job.connect()
        except Exception:
            job.close()
            raise
        job.guard.share(settings)
        self._store = ModelStore(job, known)
        self._services = create_services(job, self._store)
        self._saved_at = self._reported_at = time.monotonic()
        self._missed = 0
        self._errors: list[str] = []
        self._tally: dict[str, Any] = {}
        # A collection holds up the control thread. So it leaves out all that exists by now, and
        # runs between callbacks only, and never over a large message.
        gc.freeze()
        gc.disable()
        job.start()

    def activate(self) -> None:
        with self.job.lock:
            self.job.set_active(True)
        self.job.node.get_logger().info(f"Active on {self.job.settings['topics.state']}")

    def deactivate(self) -> None:
        try:
            with self.job.lock:
                self.job.set_active(False)
        finally:
            self._store.save_if_learned()

    def close(self) -> bool:
        """Say whether all that was learned is saved."""
        job = self.job
        try:
            with job.lock:
                job.active = False
            job.leave()
        finally:
            gc.enable()
            saved = self._store.close()
            job.problems.current()  # logs a save that failed
            job.close()
            for service in self._services:
                job.node.destroy_service(service)
        return saved

    def change(self, changes: dict[str, Any]) -> None:
        with self.job.lock:
            self.job.change(changes)
        self.job.guard.share(self.job.settings)

    def keep_house(self) -> bool:
        """Say whether there is news for /diagnostics."""
        job = self.job
        if job.loop.failure:
            raise job.loop.failure
        job.telemetry.find_listeners()
        job.peers.survey()
        due = time.monotonic() - self._saved_at > job.settings["model.save_period"]
        gc.collect(2 if due else 0)
        if due:
            self._saved_at = time.monotonic()
            self._store.save_if_learned()
        return job.problems.news or (self._faults(), job.tally) != (self._errors, self._tally)

    def _faults(self) -> list[str]:
        job = self.job
        with job.lock:
            reason = job.controller.stopped
            return [f"stopped until ~/resume: {reason}"] * bool(reason) + list(job.faults())

    def report(self) -> tuple[str, list[str], list[str], dict[str, Any]]:
        """Return the state, errors, warnings and figures for /diagnostics."""
        job, now = self.job, time.monotonic()
        with job.lock:
            status, counts, job.counts = job.controller.status(), job.counts, Counts()
        elapsed, self._reported_at = now - self._reported_at, now
        self._missed += counts.missed
        for warning in status.warnings:
            job.problems.report(warning, warning)
        self._errors, self._tally = self._faults(), job.tally.copy()
        errors = [*self._errors, *wrong_types(job)]
        warnings = [*job.problems.current(), *job.complaints()]
        if self._store.failure:
            warnings.append(self._store.failure)
        values = {
            "learning": status.learning,
            **status.figures,
            "found": "; ".join(status.found),
            "advice": "; ".join(status.advice),
            "state rate (Hz)": counts.steps / elapsed,
            "mean step time (us)": 1e6 * counts.busy / counts.steps if counts.steps else math.nan,
            "longest step time (us)": 1e6 * counts.longest,
            "missed states": self._missed,
            "guard": "watching" if job.guard.present else "absent",
            **self._tally,
        }
        state = "stopped" if status.stopped else f"{job.settings['mode']}, {status.learning}"
        return state if job.active else "inactive", errors, warnings, values


def _job_for(settings: Settings) -> type[ControlJob]:
    plant = plant_of(settings)
    if is_base(plant):
        return BaseJob
    if settings["mode"] != "track":
        return RelayJob
    return ArmJob if plant.jointed else SetpointJob
