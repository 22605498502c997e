"""Write an agent, and compare it with ours. As a command: hetenv bench --agents own_agent.py:Downwind,straight"""

import numpy as np

import benchmarks
from planners.scene import Scene


class Downwind:
    """Flies along the edge of the road that the wind blows towards, so that a fall is carried off it, or across."""

    observation = "scene"

    def act(self, observation):
        scene = Scene.of(observation)
        edge = scene.road.left_edge if scene.wind[1] > 0 else scene.road.right_edge
        return np.array([0.95, np.clip(0.05 * (edge - scene.position[1]), -0.1, 0.1), 0])  # the camera stays steady


if __name__ == "__main__":
    results = benchmarks.evaluate([Downwind, "straight", "ppo"], split="test", episodes=30)
    print(results)
    print(f"Downwind less straight: {results.difference('Downwind', 'straight'):+.2f}")
