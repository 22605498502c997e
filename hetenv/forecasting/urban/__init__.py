"""Forecasts in two dimensions, for streets and squares."""
