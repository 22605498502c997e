"""A fleet's radio and the avoidance of other UAVs, in plain Python."""

import numpy as np


def heard(log, now, receiver, delay, reaches):
    """From all of the `log` of (step, sender, content): per sender, the last content that has arrived, and its age."""
    last = {}
    for step, sender, content in log:
        if sender != receiver and (now - step) / 10 >= delay and reaches(step, sender, receiver):
            last[sender] = (content, (now - step) / 10)
    return {sender: message for sender, message in last.items() if message[0] is not None}


def avoiding(command, velocity, sensed, distance, top):
    """The command, after each sensed UAV from the farthest on has claimed its share of the acceleration."""
    times, push, changed = np.arange(5, 31) / 10, (command - velocity) * 10, False
    push = np.append(push[:2] * min(1, top / np.hypot(*push[:2])), push[2].clip(-top, top))
    for place, motion in sensed[::-1]:
        offsets = place + np.outer(times, motion)
        needs = 2 * (distance - np.linalg.norm(offsets, axis=1)) / times**2
        worst = offsets[needs.argmax()]
        towards = worst + np.array([0, 0, np.sign(worst[2] or place[0] or place[1])])
        away = -towards / np.linalg.norm(towards)
        lack = min(2 * needs.max() - top, top) - push @ away
        if needs.max() > 0 and lack > 0:
            push, changed = push + lack * away, True
    return velocity + push / 10 if changed else command
