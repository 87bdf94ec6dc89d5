"""Drawing samples from a trained generator."""
