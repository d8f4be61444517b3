"""What the matchers that link single detections share: a Kalman filter, pair features and a frame loop."""
