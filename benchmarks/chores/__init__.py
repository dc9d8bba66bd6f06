"""Chores that a model played in scratch repositories, learned from five occasions and tried on three more."""
