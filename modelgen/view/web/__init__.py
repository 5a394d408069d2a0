"""A film as a web page, with the browser's scripts in static/."""
