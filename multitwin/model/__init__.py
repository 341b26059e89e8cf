"""A fitted model: its planes, and the way from rows to class scores."""
