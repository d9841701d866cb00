"""From visit databases to a page and to spreadsheets."""
