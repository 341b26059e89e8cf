"""Sorted rows, kernel values and Gram matrices, fast. Nothing here knows of planes or losses."""
