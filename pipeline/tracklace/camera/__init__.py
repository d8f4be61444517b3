"""Camera motion: which source it comes from, and its estimation from boxes alone."""
