"""Inspection over rough terrain. x points east, y north and z up, in metres from the map's south-west corner."""
