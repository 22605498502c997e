"""Real falls, one by one in three dimensions, and whom they hit."""

import numpy as np
from scipy.stats import norm


def land(aircraft, place, velocity, wind, gust, count, seed=0, dt=0.02):
    """The x, y and time at which each of `count` random falls lands."""
    random = np.random.default_rng(seed)
    drag = np.maximum(random.normal(aircraft.drag, aircraft.drag_spread, count), 0.0)
    beta = 1.225 * drag * aircraft.frontal_area / (2 * aircraft.mass)
    air = np.r_[np.reshape(wind, (2, 1)) + random.normal(0, gust, (2, count)), np.zeros((1, count))]
    position, speed = (np.repeat(np.reshape(v, (3, 1)).astype(float), count, axis=1) for v in (place, velocity))

    def acceleration(speed):
        return -beta * np.linalg.norm(speed - air, axis=0) * (speed - air) - np.array([[0], [0], [9.81]])

    landed, time = np.full((3, count), np.nan), 0.0
    while np.isnan(landed[0]).any():
        middle = speed + acceleration(speed) * dt / 2
        now = np.isnan(landed[0]) & (position[2] + middle[2] * dt <= 0)
        rest = position[2, now] / -middle[2, now]
        landed[:, now] = np.r_[position[:2, now] + middle[:2, now] * rest, [time + rest]]
        position, speed, time = position + middle * dt, speed + acceleration(middle) * dt, time + dt
    return landed


def share_that_hit(recording, frame, landed, span):
    x, y, time = landed
    truth, frames = recording.truth, recording.truth_frames
    rows = frames.rows(np.arange(frame + int(time.min() * 10), frame + int(time.max() * 10) + 2))
    row_times = (frames.of_rows()[rows] - frame) / 10
    hit = np.zeros(len(x), bool)
    for vehicle in np.unique(truth.id[rows][np.abs(truth.x[rows] - x.mean()) < 60]):
        mine = truth.id[rows] == vehicle
        at_x, at_y = (np.interp(time, row_times[mine], column[rows][mine]) for column in (truth.x, truth.y))
        length, width = truth.length[rows][mine][0], truth.width[rows][mine][0]
        hit |= (np.abs(x - at_x) < (length + span) / 2) & (np.abs(y - at_y) < (width + span) / 2)
    return hit.mean()


def fall_paths(aircraft, place, velocity, wind, gust, count, seed=0, dt=0.05):
    """Random falls, each as the place, time and velocity at which it meets the ground: (3, n), (n,) and (3, n)."""
    random = np.random.default_rng(seed)
    drag = np.maximum(random.normal(aircraft.drag, aircraft.drag_spread, count), 0.0)
    beta = 1.225 * drag * aircraft.frontal_area / (2 * aircraft.mass)
    air = np.r_[np.reshape(wind, (2, 1)) + random.normal(0, gust, (2, count)), np.zeros((1, count))]
    position, speed = (np.repeat(np.reshape(v, (3, 1)).astype(float), count, axis=1) for v in (place, velocity))
    time = np.zeros(count)

    def acceleration(speed):
        return -beta * np.linalg.norm(speed - air, axis=0) * (speed - air) - np.array([[0], [0], [9.81]])

    while (position[2] > 1e-3).any():
        step = np.where(position[2] > 1e-3, np.minimum(dt, position[2] / np.maximum(-speed[2], 1e-9)), 0)
        middle = speed + acceleration(speed) * step / 2
        position, speed, time = position + middle * step, speed + acceleration(middle) * step, time + step
    return position, time, speed


def deaths_in_the_open(energy):
    return norm.cdf(np.log(energy / 103) / 0.538)


def deaths_in_a_vehicle(energy, alpha=1e6, beta=100, shelter=0.5):
    return 1 / (1 + np.sqrt(alpha / beta) * (beta / energy) ** (1 / (4 * shelter)))


def on_road_users(recording, frame, paths, aircraft):
    """The share of falls that strike a road user's 3-D box or a pedestrian's cylinder, and the mean deaths."""
    (position, time, speed), truth = paths, recording.truth
    landing, struck, deaths = frame + np.rint(time * 10).astype(int), np.zeros(len(time), bool), np.zeros(len(time))
    for moment in np.unique(landing):
        then = np.flatnonzero(landing == moment)
        x, y = position[:2, then]
        for row in recording.truth_frames.rows(np.array([moment])):
            reach = truth.length[row] / 2 + 8
            if not x.min() - reach < truth.x[row] < x.max() + reach:
                continue
            falls = then[(np.abs(x - truth.x[row]) < reach) & (np.abs(y - truth.y[row]) < reach)]
            user, turn = int(truth.id[row]), np.exp(-1j * float(truth.heading[row]))
            own = complex(truth.vx[row], truth.vy[row])
            centre = complex(truth.x[row], truth.y[row]) + own * (time[falls] - (moment - frame) / 10)
            relative = speed[0, falls] + 1j * speed[1, falls] - own
            hit, size = np.zeros(len(falls), bool), np.array([truth.length[row], truth.width[row]]) + aircraft.span
            for height in np.linspace(0, recording.heights[user], 12):
                at = (
                    position[0, falls] + 1j * position[1, falls] - centre + relative * height / speed[2, falls]
                ) * turn
                in_box = (np.abs(at.real) < size[0] / 2) & (np.abs(at.imag) < size[1] / 2)
                hit |= np.abs(at) < size[1] / 2 if recording.kinds[user] == 5 else in_box
            energy = aircraft.mass / 2 * (np.abs(relative) ** 2 + speed[2, falls] ** 2)
            lethal = deaths_in_the_open(energy) if recording.kinds[user] >= 3 else deaths_in_a_vehicle(energy)
            struck[falls] |= hit
            deaths[falls] = np.maximum(deaths[falls], hit * lethal)
    return struck.mean(), deaths.mean()


def on_people(people_per_km2, paths, aircraft):
    """The same for people who stand about with the density `people_per_km2(x, y)`, a tenth of them outdoors."""
    position, _, speed = paths
    radius = 0.3 + aircraft.span / 2
    area = np.pi * radius**2 + 2 * radius * 1.8 * np.hypot(speed[0], speed[1]) / -speed[2]
    struck = people_per_km2(position[0], position[1]) / 1e6 * 0.1 * area
    return struck.mean(), (struck * deaths_in_the_open(aircraft.mass / 2 * (speed**2).sum(axis=0))).mean()


def onto_pedestrians(recording, frame, aircraft, flight, gust, count, seed=0, dt=0.004):
    """Low falls, followed along their curves until they first touch a pedestrian's cylinder.

    The place of the `flight` may differ from fall to fall. Returns the share that do, and the mean deaths: by
    the energy at the ground, and by that at the touch.
    """
    random, (place, velocity, wind), truth = np.random.default_rng(seed), flight, recording.truth
    drag = np.maximum(random.normal(aircraft.drag, aircraft.drag_spread, count), 0.0)
    beta = 1.225 * drag * aircraft.frontal_area / (2 * aircraft.mass)
    air = np.r_[np.reshape(wind, (2, 1)) + random.normal(0, gust, (2, count)), np.zeros((1, count))]
    position, speed = (np.reshape(v, (3, -1)) + np.zeros(count) for v in (place, velocity))
    struck, touch_energy, ground_energy, own = np.zeros(count, bool), *np.ones((2, count)), np.zeros((3, count))
    time = 0.0
    while (aloft := position[2] > 0).any():
        change = -beta * np.linalg.norm(speed - air, axis=0) * (speed - air) - np.array([[0], [0], [9.81]])
        position, speed, time = position + (speed + change * dt / 2) * dt, speed + change * dt, time + dt
        moment = round(time * 10)
        for row in recording.truth_frames.rows(np.array([frame + moment])) if position[2].min() < 2 else ():
            motion = np.array([[truth.vx[row]], [truth.vy[row]], [0]])
            centre = np.array([[truth.x[row]], [truth.y[row]]]) + motion[:2] * (time - moment / 10)
            if recording.kinds[int(truth.id[row])] == 5 and np.hypot(*(centre[:, 0] - position[:2, 0])) < 8:
                near = np.hypot(*(position[:2] - centre)) < (truth.width[row] + aircraft.span) / 2
                now = near & aloft & ~struck & (position[2] < recording.heights[int(truth.id[row])])
                struck[now], own[:, now] = True, motion
                touch_energy[now] = aircraft.mass / 2 * ((speed - own)[:, now] ** 2).sum(axis=0)
        ground_energy[aloft] = aircraft.mass / 2 * ((speed - own)[:, aloft] ** 2).sum(axis=0)
    return struck.mean(), *((struck * deaths_in_the_open(energy)).mean() for energy in (ground_energy, touch_energy))
