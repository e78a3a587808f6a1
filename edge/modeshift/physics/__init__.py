"""Member modes, crack compliance and the frequency shifts they cause. No I/O."""
