import csv
import itertools

import numpy as np
import pytest

import benchmarks
import hetenv
import planners
from hetenv.aircraft.limits import Aircraft
from hetenv.highway.fleet.radio import Radio
from hetenv.highway.fleet.settings import FleetInspection
from planners.avoidance import BUFFER, avoiding, sensed_uavs
from planners.link import Link
from planners.team import Team
from tests.reference import fleet as reference
from tests.traffic_files import SHORT

LIMITS, NOBODY = Aircraft().limits, np.empty((0, 2, 3))
POOR = {"radio_delay": 0.5, "radio_loss": 0.2}


def test_avoidance_equals_its_reference():
    random, changes = np.random.default_rng(0), 0
    for count in random.integers(5, size=300):
        command, velocity = random.normal(0, 5, (2, 3))
        sensed = random.normal(0, [[15], [6]], (count, 2, 3))
        result = avoiding(command, velocity, sensed, 11.5, LIMITS)
        assert result == pytest.approx(reference.avoiding(command, velocity, sensed, 11.5, LIMITS.acceleration))
        changes += not np.array_equal(result, command)
    assert 50 < changes < 250


@pytest.mark.parametrize(("angle", "speed", "miss"), list(itertools.product((0, 40, 90, 180), (0, 8, 16), (0, 3))))
def test_two_uavs_on_a_collision_course_keep_apart_by_sight_alone(angle, speed, miss):
    """`miss` 0 puts them on exactly one line or point, where nothing but the tie-break tells them where to go."""
    heading = np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle)), 0]).round(9)
    commands = np.array([(15.0, 0, 0), speed * heading])
    velocities, places, closest = commands.copy(), -20 * commands + [(0, 0, 0), (0, miss, 0)], np.inf
    for _ in range(300):
        other = np.array([places[1] - places[0], velocities[1] - velocities[0]])[None]
        wishes = [avoiding(commands[i], velocities[i], other * (1 - 2 * i), 10 + BUFFER, LIMITS) for i in (0, 1)]
        change = np.clip(wishes, (-16, -16, -3), (16, 16, 3)) - velocities
        change[:, :2] *= 0.3 / np.maximum(np.linalg.norm(change[:, :2], axis=1, keepdims=True), 0.3)
        velocities += change.clip(-0.3, 0.3)
        places += velocities / 10
        closest = min(closest, np.linalg.norm(places[1] - places[0]))
    assert 10 < closest < 14


def test_the_sensed_uavs_are_the_others_in_range():
    fleet = hetenv.parallel_env(3, "inspection", SHORT, observation="scene")
    seen, _ = fleet.reset(seed=0)
    own, *others = (observation["uav"][:6].reshape(2, 3) for observation in seen.values())
    expected = sorted((other - own for other in others), key=lambda offset: np.linalg.norm(offset[0]))
    assert sensed_uavs(seen["uav_0"]) == pytest.approx(np.array(expected), abs=1e-3)


def test_a_late_plan_is_read_from_the_present_and_sight_fills_in_for_a_missing_one():
    radio = Radio("abc", FleetInspection(radio_delay=0.5), 0)
    own, other = (Link(radio.transceiver(name), 10) for name in "ab")
    here, still, plan = (0, 0, 90), (0, 0, 0), (50, 0, 90) + np.arange(30)[:, None] ** 2 * np.array([0, 0.01, 0])
    other.announce(plan, ends_mission=True)
    radio.transceiver("c").send("no plan")
    assert own.neighbours(here, still, NOBODY).tracks.size == 0
    for _ in range(5):
        radio.step()
    on_plan, astray = np.array([[[plan[5] - here, (0, 1, 0)]], [[(50, 9, 0), (0, 1, 0)]]])
    (track,) = own.neighbours(here, still, on_plan).tracks.swapaxes(0, 1)
    assert np.array_equal(track[:25], plan[5:])
    assert own.neighbours(here, still, astray).tracks[20, 1] == pytest.approx((50, 11, 90))
    for _ in range(40):
        radio.step()
    assert own.neighbours(here, still, NOBODY).tracks.size == 0  # the plan has run out


@pytest.mark.parametrize("radio", [POOR, {"radio_loss": 1}])
def test_planners_keep_apart_over_a_poor_radio(radio):
    agents = ["impact-mpc+trials=60+first_trials=100", "risk-adaptive"]
    results = benchmarks.evaluate(agents, "mixed", uavs=6, traffic=SHORT, episodes=2, **radio)
    for agent in agents:
        assert results.column(agent, "closest_m").min() > 10 and results.summary(agent).success == 1


class Listener:
    """Sends the step, notes what it hears, and flies faster for each message that arrives in 0.5 s."""

    cooperates, observation = True, "scene"

    def connect(self, radio, observation):
        self.radio, self.heard = radio, []

    def act(self, observation):
        self.radio.send(len(self.heard))
        self.heard.append(self.radio.receive())
        return [1 if any(age <= 0.5 for _, age in self.heard[-1].values()) else 0.8, 0, 0]


def test_a_team_connects_its_members_and_a_scenario_repeats():
    fleet = hetenv.parallel_env(2, "inspection", SHORT, observation="scene", **POOR)
    team = Team({name: Listener() for name in fleet.possible_agents}, fleet)

    def heard(scenario):
        seen, _ = fleet.reset(options={"scenario": scenario})
        team.reset()
        for step in range(60):
            team.act(seen if step < 50 else {"uav_0": seen["uav_0"]})
        return team.members["uav_0"].heard

    first = heard(3)
    assert not any(first[:5]) and first == heard(3) != heard(4)
    last = [(step, *messages["uav_1"]) for step, messages in enumerate(first) if messages]
    assert all(age == (step - sent) / 10 >= 0.5 for step, sent, age in last) and len(last) > 40


def test_a_uav_whose_flight_is_over_signs_off():
    fleet = hetenv.parallel_env(2, "inspection", SHORT, observation="scene")
    team, (seen, _) = Team({name: Listener() for name in fleet.possible_agents}, fleet), fleet.reset(seed=0)
    team.act(seen)
    team.act({"uav_1": seen["uav_1"]})
    assert team.members["uav_1"].heard == [{"uav_0": (0, 0.0)}, {}]


def test_a_planner_keeps_clear_of_a_member_that_does_not_cooperate():
    fleet = hetenv.parallel_env(2, "inspection", SHORT, observation="scene")

    def closest(*cooperating):
        members = {
            name: planners.make("impact-mpc", view, cooperate=cooperate, trials=60, first_trials=100)
            for (name, view), cooperate in zip(fleet.agent_views.items(), cooperating, strict=True)
        }
        team = Team(members, fleet)
        for scenario in range(6):
            seen, _ = fleet.reset(options={"scenario": scenario})
            team.reset()
            while fleet.agents:
                seen = fleet.step(team.act(seen))[0]
            yield fleet.flight_states["closest"].min()

    assert min(closest(False, False)) < 10 < min(closest(False, True))


def test_bench_sweeps_the_radio_of_a_users_agent(command, tmp_path):
    fleet = ("--uavs", 2, "--option", "duration=150", "--set", "collision_distance=0", "--episodes", 1)
    radio = ("--sweep", "radio_delay=0.5,0.6", "--sweep", "radio_loss=0,1")
    command("bench", *fleet, *radio, "--agents", f"{__name__}:Listener", "--out", "swept")
    rows = csv.DictReader((tmp_path / "swept/episodes.csv").read_text().splitlines())
    time = {(float(row["radio_delay"]), float(row["radio_loss"])): float(row["duration_s"]) for row in rows}
    assert time[0.5, 0] < time[0.5, 1] == time[0.6, 0] == time[0.6, 1]
