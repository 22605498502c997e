"""Missions over streets and squares."""
