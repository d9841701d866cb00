"""This package serves the live page of `watch --serve`. Its scripts and styles are in web/static."""
