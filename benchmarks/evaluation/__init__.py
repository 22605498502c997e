"""Fly agents through scenarios, and measure their flights."""
