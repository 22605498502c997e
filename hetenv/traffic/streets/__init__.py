"""Street scenes from SUMO: the built-in `crossroads` and `square`, and the means to simulate more."""

from collections.abc import Sequence

from hetenv.traffic.recording import Recording


def pool_size(name: str) -> int:
    """How many held-out runs of the built-in scene `name` there are."""
    from hetenv.traffic.streets import scenes, stored

    return stored.run_count(scenes.path_of(name)) - 1


def held_out(name: str, draws: Sequence[int]) -> Recording:
    """Independent runs of a built-in scene, 62 s each, which `load_traffic` cannot give.

    `draws` are distinct numbers below `pool_size(name)`. The first part of the recording is the scene's training split,
    from which static maps are made. One part per draw follows, in their order, and belongs to the test split.
    """
    from hetenv.traffic.sources import street_scene

    numbers, pool = tuple(map(int, draws)), pool_size(name)
    if not numbers or len(set(numbers)) < len(numbers) or not 0 <= min(numbers) <= max(numbers) < pool:
        raise ValueError(f"The draws of {name} must be one or more distinct numbers from 0 to {pool - 1}.")
    return street_scene(name, numbers)
