"""Several UAVs over one road, on the step kernel of the single missions."""
