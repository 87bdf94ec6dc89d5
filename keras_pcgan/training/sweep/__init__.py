"""Many runs over λ and seeds, and the trade-off that they show (§5.1)."""
