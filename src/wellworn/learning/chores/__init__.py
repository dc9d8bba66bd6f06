"""Chores: jobs that are run, and never served. docs/chores.md says how they are learned."""
