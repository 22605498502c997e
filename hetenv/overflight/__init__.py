"""What all missions over traffic share: one step, one observation and one viewer."""
