"""This package works out the attention that each advert received, from a signage player's log."""
