"""The optional helper model: its client, and the limits within which it is asked."""
