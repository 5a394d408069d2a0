"""A model and the engine as a folder of plain C, or packed as an FMU."""
