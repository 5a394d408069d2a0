"""Parameters and start values from measurements."""
