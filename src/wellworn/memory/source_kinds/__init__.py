"""How each kind of source is asked, and what follows for facts."""
