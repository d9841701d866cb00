"""This package holds site models, which are fitted to one site from samples taken there."""
