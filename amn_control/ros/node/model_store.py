"""Saving and loading, on a thread of their own."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from amn_control.control.controller import Prepared
from amn_control.control.model import Model
from amn_control.ros.jobs.control import ControlJob

Outcome = tuple[bool, str]


def identity(path: str) -> tuple[int, int, int] | None:
    """Return what changes when a file is replaced or rewritten; None if there is no file."""
    try:
        status = os.stat(os.path.expanduser(path))
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


class ModelStore:
    """Overwrites only the file that it last loaded or wrote, whose `identity` is `known`."""

    def __init__(self, job: ControlJob, known: tuple[int, int, int] | None) -> None:
        self.path: str = job.settings["model.path"]
        self.failure = ""  # of the latest save
        self._job, self._known = job, known
        self._worker = ThreadPoolExecutor(1, "model")
        self._latest: Model | None = None
        self._automatic: Future[Outcome] | None = None

    def submit(self, task: Callable[[], str]) -> "Future[Outcome]":
        """Run `save`, `load` or `reset`."""
        return self._worker.submit(self._attempt, task)

    def save_if_learned(self) -> None:
        waiting = self._automatic and not (self._automatic.running() or self._automatic.done())
        if self.path and self._job.learned and not waiting:
            self._automatic = self.submit(self.save)

    def close(self) -> None:
        """Wait until what was learned is on disk."""
        self.save_if_learned()
        self._worker.shutdown()

    def save(self) -> str:
        path = self._required_path()
        if identity(path) not in (None, self._known):
            beside = self._write(self._beside("unsaved"))
            self.failure = (
                f"{path} is not the file that was loaded, so it is left alone and the model is in "
                f"{beside}; load that file or remove it"
            )
            raise ValueError(self.failure)
        self._write(path)
        self._known, self.failure = identity(path), ""
        return f"saved {path}"

    def load(self) -> str:
        path = self._required_path()
        found = identity(path)
        self._install(self._job.controller.prepare(Model.load(path), f"model file {path}"))
        self._known, self.failure = found, ""
        return f"loaded {path}"

    def reset(self) -> str:
        kept = self.path and f"; the old one is in {self._write(self._beside('before-reset'))}"
        self._install(self._job.controller.prepare())
        return f"started a new model{kept}"

    def _attempt(self, task: Callable[[], str]) -> Outcome:
        try:
            return True, task()
        except Exception as error:  # whatever a file does, control goes on
            self._job.problems.report(task.__name__, f"could not {task.__name__}: {error}")
            return False, str(error)

    def _write(self, path: str) -> str:
        job = self._job
        with job.lock:
            self._latest, job.learned = job.controller.snapshot(self._latest), False
        try:
            self._latest.save(path)
        except (OSError, ValueError) as error:
            job.learned, self.failure = True, f"the model is not saved: {error}"
            raise
        return path

    def _install(self, prepared: Prepared) -> None:
        with self._job.lock:
            self._job.controller.install(prepared)

    def _required_path(self) -> str:
        if not self.path:
            raise ValueError("model.path is not set")
        return self.path

    def _beside(self, label: str) -> str:
        path = Path(self.path)
        return str(path.with_name(f"{path.stem}.{label}{path.suffix}"))
