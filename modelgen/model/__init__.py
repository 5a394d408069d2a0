"""The kinds of model, with their parameters and events, checked."""
