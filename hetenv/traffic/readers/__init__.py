"""From a file of trajectories to `Samples`."""
