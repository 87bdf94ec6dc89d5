"""The panels of the report on a set of realisations."""
