"""A job written by a model from its evidence, checked, proved and proposed."""
