"""Published comparisons, run again."""
