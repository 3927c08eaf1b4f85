"""Saving and loading, on a thread of their own."""

import itertools
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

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
        self._unsaved = ""  # where this session saves while the path holds another file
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

    def close(self) -> bool:
        """Wait until what was learned is on disk. Say whether it is, beside or at its path."""
        self.save_if_learned()
        self._worker.shutdown()
        if not (self.path and self._job.learned):
            return True
        self._attempt(self._rescue)
        return False

    def save(self) -> str:
        path = self._required_path()
        if identity(path) not in (None, self._known):
            self._unsaved = self._unsaved or self._beside("unsaved")
            beside = self._write(self._unsaved)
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
        new, kept = self._job.controller.prepare(), ""
        unlearned = new.model.learner.weights  # not zeros, where there is a URDF
        if self.path and not np.array_equal(self._snapshot().learner.weights, unlearned):
            kept = f"; the old one is in {self._write(self._beside('before-reset'))}"
        self._install(new)
        return f"started a new model{kept}"

    def _rescue(self) -> str:
        """As a last resort, try the temporary folder, which may be on another disk."""
        path = self._write(self._beside("unsaved", Path(tempfile.gettempdir())))
        self._job.problems.report("rescue", f"the model is in {path} instead")
        return path

    def _attempt(self, task: Callable[[], str]) -> Outcome:
        try:
            return True, task()
        except Exception as error:  # whatever a file does, control goes on
            verb = task.__name__.strip("_")
            self._job.problems.report(verb, f"could not {verb} the model: {error}")
            return False, str(error)

    def _snapshot(self) -> Model:
        with self._job.lock:
            self._latest = self._job.controller.snapshot(self._latest)
        return self._latest

    def _write(self, path: str) -> str:
        job = self._job
        job.learned = False
        try:
            self._snapshot().save(path)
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

    def _beside(self, label: str, folder: Path | None = None) -> str:
        """Return a name that no file has, so that no earlier copy is lost."""
        path = Path(self.path)
        numbers = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
        names = (f"{path.stem}.{label}{number}{path.suffix}" for number in numbers)
        paths = (str((folder or path.parent) / name) for name in names)
        return next(free for free in paths if identity(free) is None)
