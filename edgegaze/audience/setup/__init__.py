"""This package lets an operator describe a site by standing in it and looking at its zones."""
