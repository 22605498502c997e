import itertools

import numpy as np
import pytest

import hetenv
from hetenv.highway.fleet.radio import Radio
from hetenv.highway.fleet.settings import FleetInspection
from tests.reference import fleet as reference

NAMES = ("a", "b", "c", "d")


def radio_of(seed=0, **settings):
    radio = Radio(NAMES, FleetInspection(**settings), seed)
    return radio, [radio.transceiver(name) for name in NAMES]


def arrivals(seed, loss, steps):
    """(step, sender, receiver): whether a message gets through, when all send at every step without delay."""
    (radio, ends), arrived = radio_of(seed, radio_loss=loss), np.zeros((steps, len(NAMES), len(NAMES)), bool)
    for step in range(steps):
        for end in ends:
            end.send(step)
        for receiver, end in enumerate(ends):
            for sender, message in end.receive().items():
                arrived[step, NAMES.index(sender), receiver] = message.content == step
        radio.step()
    return arrived


@pytest.mark.parametrize(("delay", "loss"), list(itertools.product((0, 0.01, 0.3, 0.5, 0.75), (0, 0.4, 1))))
def test_the_radio_equals_a_search_of_all_that_was_sent(delay, loss):
    """The losses are those of another conversation with the same seed, so they depend on nothing that is sent."""
    arrived, random, log = arrivals(7, loss, 40), np.random.default_rng(0), []
    radio, ends = radio_of(7, radio_delay=delay, radio_loss=loss)
    for step in range(40):
        for uav in random.integers(len(NAMES), size=random.integers(5)):
            log.append((step, uav, None if random.random() < 0.15 else len(log)))
            ends[uav].send(log[-1][2])
            for receiver, end in enumerate(ends):
                expected = reference.heard(log, step, receiver, delay, lambda *link: arrived[link])
                assert end.receive() == {NAMES[sender]: message for sender, message in expected.items()}
        radio.step()


def test_losses_have_their_rate_are_independent_and_follow_the_seed():
    links = ~np.eye(len(NAMES), dtype=bool)
    first, other = (arrivals(seed, 0.2, 1000)[:, links] for seed in (0, 1))
    assert first.mean() == pytest.approx(0.8, abs=0.012)
    series = np.hstack([first[1:], first[:-1], other[1:]]).T  # each link, a step earlier, and with another seed
    assert np.abs(np.corrcoef(series) - np.eye(len(series))).max() < 0.13
    assert arrivals(0, 0, 20)[:, links].all() and not arrivals(0, 1, 20).any()


def test_a_message_stays_as_it_was_sent():
    (radio, (a, b, *_)), content = radio_of(radio_delay=0.1), {"place": [1, 2]}
    a.send(content)
    content["place"][0] = 9
    radio.step()
    assert b.receive() == {"a": ({"place": [1, 2]}, 0.1)}
    with pytest.raises(ValueError, match="uav_9"):
        radio.transceiver("uav_9")


@pytest.mark.parametrize("bad", [{"radio_delay": -1}, {"radio_delay": np.nan}, {"radio_loss": 20}])
def test_impossible_settings_are_refused(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        hetenv.parallel_env(**bad)
