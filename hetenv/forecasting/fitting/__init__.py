"""Fitting styles, FVD drivers and the learned forecaster to recordings."""
