"""This package collects the pictures for a site model, and fits one to them."""
