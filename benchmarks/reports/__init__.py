"""For each kind of task: what its episodes add up to, as a table and as `report.html`."""

FAILURE_RATE = 1e-3  # of power, per flight hour, unless the user sets one; it only scales the expected deaths
