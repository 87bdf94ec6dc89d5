"""Draw many realistic images that agree with a few known pixels."""
