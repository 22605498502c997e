"""Write a mission. As a command: hetenv bench --env own_mission.py:Patrol --agents straight,impact-mpc"""

import gymnasium as gym

import benchmarks
import hetenv


class Patrol(hetenv.WaypointMission):
    """Start beside the road, and hover for a while at two places above it."""

    spacing: float = hetenv.setting(120.0, "Distance between the two places, m", ge=30, le=300)
    pause: float = hetenv.setting(4.0, "Time at each, s", ge=0, le=60)

    def default_waypoints(self, road):
        """(x from the start, y from the centre line): scenarios start on either side."""
        return [[(0, side * (road.width / 2 + 20)), (60, 0), (60 + self.spacing, 0)] for side in (-1, 1)]

    def goal(self, remaining, road):
        return hetenv.Goal(radius=20, y_min=road.right_edge, y_max=road.left_edge, hold=self.pause)


hetenv.register("mine/Patrol-v0", Patrol)

if __name__ == "__main__":
    envs = gym.make_vec("mine/Patrol-v0", 64, pause=2)
    envs.reset(seed=0)
    print("Mean reward of a step:", envs.step(envs.action_space.sample())[1].mean())
    print(benchmarks.evaluate(["straight", "impact-mpc"], "mine/Patrol-v0", traffic="light", episodes=10, jobs=2))
