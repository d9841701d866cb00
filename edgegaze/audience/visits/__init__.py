"""This package defines visits and their measures, and reads and writes the database that keeps them."""
