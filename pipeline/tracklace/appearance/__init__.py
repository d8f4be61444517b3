"""Appearance embeddings, adapted to each video and calibrated to log-likelihood ratios."""
