"""One module for each section. A page is a function from a `Visit` to a `PageView`, run in a thread."""
