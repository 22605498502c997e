"""The highway paper's experiments, a module per section of its page."""
