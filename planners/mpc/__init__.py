"""Planners that go by what a fall would strike: `fixed-offset`, `static-map`, `impact-mpc` and `oracle`."""
