"""Whole documents in memory: the records of JSON Lines, CSV and TSV files, or the lines of plain ones."""
