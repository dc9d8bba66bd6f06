"""One module for each section. A page is a function from a `Visit` to a `View`, and runs in a thread."""
