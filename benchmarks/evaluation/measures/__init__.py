"""From a flown episode to its row of `episodes.csv`, for each kind of task."""
