"""Attention for each advert, from a signage player's log."""
