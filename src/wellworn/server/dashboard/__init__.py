"""The dashboard: pages that the server renders, with no script in them."""
