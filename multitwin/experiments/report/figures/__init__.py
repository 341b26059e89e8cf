"""The figures of a report. They use no pyplot, so they need no display and keep no global state."""
