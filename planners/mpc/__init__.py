"""Planners that go by the physical chance of a strike: `fixed-offset`, `impact-mpc` and `oracle`."""
