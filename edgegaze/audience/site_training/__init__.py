"""Collecting the pictures for a site model, and fitting one to them."""
