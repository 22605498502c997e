"""Timing of hetenv and its peers."""
