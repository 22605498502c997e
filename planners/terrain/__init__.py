"""Agents for `hetenv/Terrain-v0`. They see observations, settings and the static map."""
