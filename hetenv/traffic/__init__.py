"""Ground traffic: recordings, their readers, driving styles, forecasts and simulation."""
