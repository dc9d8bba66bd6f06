"""From a transcript and the live routines to the next turn, with no I/O."""
