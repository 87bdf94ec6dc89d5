"""Many runs over λ and seeds, to show the trade-off of §5.1 of Ruffino et al."""
