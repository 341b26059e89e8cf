"""Learners: what one plane minimises."""
