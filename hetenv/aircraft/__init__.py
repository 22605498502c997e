"""The UAV: its limits, its motion and how it falls."""
