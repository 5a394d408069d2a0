"""A model's scene as stills and as films."""
