"""For each kind of task: what its episodes add up to, as a table and as `report.html`."""
