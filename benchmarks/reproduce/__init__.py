"""The papers' experiments, each redone into one page."""
