"""This package turns visit databases into an HTML report and CSV spreadsheets."""
