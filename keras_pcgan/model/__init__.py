"""A saved model: finding its file, and reading, checking and writing what is in it."""
