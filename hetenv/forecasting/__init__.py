"""Driving styles and forecasts of road users, and the fitting of their models."""
