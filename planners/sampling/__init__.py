"""The risk-adaptive sampling planner of the highway paper (its section 3)."""
