"""What the matchers that link single detections share: a Bayes filter, pair features and the online loop."""
