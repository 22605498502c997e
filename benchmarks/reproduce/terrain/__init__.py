"""The terrain paper's experiments: the runs, the claims that they decide, and their page."""
