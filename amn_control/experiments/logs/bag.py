"""ROS 2 and ROS 1 bags as a table, through the rosbags library."""

import re
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import batched, islice
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import rosbag1, rosbag2

from amn_control.control.plants import PLANTS
from amn_control.experiments.logs.table import ARRIVAL, BLOCK_ROWS, Column, LogError, Topic
from amn_control.experiments.logs.wire import MessageError, decode, kinds_for

_SUFFIXES = (".mcap", ".db3", ".bag")
_SURVEYED_MESSAGES = 2000
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

type Message = tuple[Any, int, bytes]  # connection, arrival in ns, bytes


class Bag:
    """A bag's folder, one of its files, or a folder of files that has no metadata.yaml."""

    def __init__(self, path: Path, interface: str | None = None) -> None:
        self._path, self._kinds = path, kinds_for(interface)
        self.units, self.interface = {ARRIVAL: "s"}, interface
        self.notes: list[str] = []
        self._stack = ExitStack()
        self._totals: Counter[str] = Counter()
        self._shares: Counter[Column] = Counter()
        self.topics: dict[str, Topic] = {}
        try:
            self._readers = [self._open(part) for part in _parts(path)]
            self._ros1 = isinstance(self._readers[0], rosbag1.Reader)
            self._survey()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._stack.close()

    def count(self, column: Column) -> int:
        total = self._totals[column.topic]
        return self._shares[column] * total // min(total, _SURVEYED_MESSAGES)

    def blocks(self, columns: Sequence[Column]) -> Iterator[np.ndarray]:
        places = {column: place for place, column in enumerate(columns)}
        topics = {column.topic for column in columns} & set(self.topics)
        messages = self._messages(topics)
        for batch in batched(messages, BLOCK_ROWS):
            table = np.full((len(columns), len(batch)), np.nan)
            if ARRIVAL in places:
                table[places[ARRIVAL]] = np.array([message[1] for message in batch]) * 1e-9
            for topic in topics:
                for rows, column, values in self._series(topic, batch):
                    if column in places:
                        table[places[column], rows] = values
            yield table.T

    def _open(self, path: Path) -> Any:
        try:
            return self._stack.enter_context(_reader(path))
        except Exception as error:  # rosbags passes on whatever its decoders raise
            raise _damage(path, "", error) from error

    def _survey(self) -> None:
        connections = [c for reader in self._readers for c in reader.connections if c.msgcount]
        for connection in connections:
            if connection.msgtype in self._kinds:
                kind = self._kinds[connection.msgtype]
                self.topics[connection.topic] = Topic(kind, numbered=kind == "scalar")
                self._totals[connection.topic] += connection.msgcount
        if not self.topics:
            found = ", ".join(sorted({f"{c.topic} ({c.msgtype})" for c in connections}))
            types = {connection.msgtype for connection in connections}
            suited = [name for name in PLANTS if types & kinds_for(name).keys()]
            wanted = next(iter(self._kinds)).rpartition("/")[2]
            raise LogError(
                f"{self._path} has no {wanted} messages; it has {found or 'no messages'}",
                ["--interface", suited[0]] if suited and not self.interface else [],
            )
        for name, topic in self.topics.items():
            batch = list(islice(self._messages([name]), _SURVEYED_MESSAGES))
            for _, column, values in self._series(name, batch):
                if column.joint and np.isfinite(values).any():
                    if column not in self._shares:
                        topic.add(column.quantity, [column.joint])
                    self._shares[column] += len(values)

    def _messages(self, topics: Collection[str]) -> Iterator[Message]:
        for reader in self._readers:
            wanted = [
                c for c in reader.connections if c.topic in topics and c.msgtype in self._kinds
            ]
            expected = sum(connection.msgcount for connection in wanted)
            count, message = 0, None
            try:
                for message in reader.messages(wanted) if wanted else ():
                    count += 1
                    yield message
                if count < expected:
                    raise ValueError(f"its index lists {expected} messages")
            except Exception as error:
                place = (
                    f"after message {count}, {self._when(message)}" if message else "at its start"
                )
                raise _damage(reader.path, place, error) from error

    def _series(
        self, topic: str, batch: Sequence[Message]
    ) -> Iterator[tuple[np.ndarray, Column, np.ndarray]]:
        own = [row for row, message in enumerate(batch) if message[0].topic == topic]
        rows = np.array(own, int)
        try:
            decoded = decode([batch[row][2] for row in own], self.topics[topic].kind, self._ros1)
            for some, quantity, joints, values in decoded:
                where = rows[some]
                for joint, series in zip(joints, values.T, strict=True):
                    yield where, Column(topic, joint, quantity), series
        except MessageError as error:
            message = batch[own[error.row]]
            if message[2][:4] == _ZSTD_MAGIC:
                raise LogError(
                    f"{self._path} holds compressed messages; give its folder, with metadata.yaml"
                ) from error
            raise _damage(self._path, f"on {topic}, {self._when(message)}", error) from error

    def _when(self, message: Message) -> str:
        return f"{(message[1] - self._readers[0].start_time) * 1e-9:.3f} s into the recording"


def is_bag(path: Path) -> bool:
    return path.is_dir() or path.name == "metadata.yaml" or path.suffix in (*_SUFFIXES, ".zstd")


def _reader(path: Path) -> Any:
    return (
        rosbag1.Reader(path) if path.suffix == ".bag" and path.is_file() else rosbag2.Reader(path)
    )


def _files(folder: Path) -> list[Path]:
    """The folder's storage files in the recorder's order: _9 comes before _10."""
    files = [file for file in folder.iterdir() if file.suffix in _SUFFIXES]
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file.name))


def _parts(path: Path) -> list[Path]:
    if path.name == "metadata.yaml":
        return [path.parent]
    if path.suffix == ".zstd":
        raise LogError(f"{path} is compressed; give its folder, or unpack it with unzstd")
    if path.is_file() or (path / "metadata.yaml").exists():
        return [path]
    files = _files(path)
    if not files:
        raise LogError(f"{path} is not a bag: it has no metadata.yaml, .mcap, .db3 or .bag file")
    if len({(re.sub(r"[\d_-]+$", "", file.stem), file.suffix) for file in files}) > 1:
        names = ", ".join(file.name for file in files)
        raise LogError(f"{path} holds several recordings; give one of {names}")
    return files


def _damage(path: Path, place: str, error: Exception) -> LogError:
    if path.is_dir():  # the folder's reader does not say which file failed
        path = next((file for file in _files(path) if not _is_whole(file)), path)
    cause = str(error).rstrip(".") or type(error).__name__
    return LogError(
        f"{path} is damaged {place or _place_of_damage(path)} ({cause}). If the recorder was "
        "cut off, try `mcap recover`, `ros2 bag reindex` or `rosbag reindex`"
    )


def _place_of_damage(file: Path) -> str:
    """For a file that would not open. Opening a database already reads through its messages."""
    count = 0
    if file.suffix == ".db3":
        with (
            suppress(sqlite3.Error),
            closing(
                sqlite3.connect(f"{file.resolve().as_uri()}?immutable=1", uri=True)
            ) as database,
        ):
            for _ in database.execute("SELECT data FROM messages"):
                count += 1
    if count:
        return f"after message {count}"
    if file.is_dir():
        return "in metadata.yaml, or lacks a file"
    return f"at its start, or at its end (byte {file.stat().st_size})"


def _is_whole(file: Path) -> bool:
    try:
        with _reader(file) as reader:
            for _ in reader.messages():
                pass
    except Exception:
        return False
    return True
