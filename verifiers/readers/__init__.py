"""The halves of the kinds that do the reading, and the libraries that they need for it."""
