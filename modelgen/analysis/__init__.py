"""Studies that take many runs, or derivatives of runs."""
