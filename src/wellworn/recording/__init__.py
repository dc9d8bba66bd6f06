"""Finished calls into the history and the trail, and what they show of routines and savings."""
