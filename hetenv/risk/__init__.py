"""Risk: the six features, fuzzy inference, the look-ahead field and the chance of a strike."""
