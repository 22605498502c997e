"""The radio of a fleet: each UAV broadcasts messages, which reach each of the others late or not at all."""

import copy
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hetenv.highway.fleet.settings import FleetSettings
from hetenv.settings import unknown
from hetenv.traffic.recording import DT


class Message(NamedTuple):
    """What a UAV has heard from another: the `content` as it was sent, `age` seconds ago."""

    content: Any
    age: float


class Radio:
    """The messages of one episode among the UAVs called `names`, with the delay and the loss of `settings`.

    Whether a message reaches a UAV depends on the `seed`, the step, the sender and the receiver, and on nothing else.
    So agents that are compared on one scenario meet the same losses.
    """

    def __init__(self, names: Sequence[str], settings: FleetSettings, seed: int) -> None:
        self.names = tuple(names)
        self._delay, self._loss, self._seed = settings.radio_delay_steps, settings.radio_loss, seed % 2**64
        self._step = 0
        self._under_way: deque[tuple[int, int, Any]] = deque()  # the step, the sender and the content
        self._heard: list[dict[int, tuple[int, Any]]] = [{} for _ in names]  # by each, from each: step and content

    def transceiver(self, name: str) -> "Transceiver":
        """What the UAV called `name` sends and receives with."""
        if name not in self.names:
            raise ValueError(unknown("agent", name, self.names))
        return Transceiver(self, self.names.index(name))

    def step(self) -> None:
        """Let one step of the environment pass."""
        self._step += 1
        self._deliver()

    def _send(self, sender: int, content: Any) -> None:
        self._under_way.append((self._step, sender, copy.deepcopy(content)))
        self._deliver()

    def _deliver(self) -> None:
        while self._under_way and self._under_way[0][0] + self._delay <= self._step:
            step, sender, content = self._under_way.popleft()
            draws = np.random.default_rng([step, sender, self._seed]).random(len(self.names))
            for receiver in np.flatnonzero(draws >= self._loss).tolist():
                self._heard[receiver][sender] = (step, content)

    def _receive(self, receiver: int) -> dict[str, Message]:
        return {
            self.names[sender]: Message(content, round((self._step - step) * DT, 6))
            for sender, (step, content) in sorted(self._heard[receiver].items())
            if content is not None and sender != receiver
        }


class Transceiver:
    """One UAV's end of the radio. `name` is that UAV's, and `names` are those of the whole fleet, in order."""

    def __init__(self, radio: Radio, uav: int) -> None:
        self._radio, self._uav, self.name, self.names = radio, uav, radio.names[uav], radio.names

    def send(self, content: Any) -> None:
        """Broadcast a copy of `content`. None signs off: those who get it forget this UAV.

        The sender does not learn who got it. Of several messages within one step, only the last is kept.
        """
        self._radio._send(self._uav, content)

    def receive(self) -> dict[str, Message]:
        """The last message that has arrived from each other UAV, by its name. Receivers share it: do not change it."""
        return self._radio._receive(self._uav)
