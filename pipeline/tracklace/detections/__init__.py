"""What any matcher may learn from the detections: class groups, overlaps, safe links and triage."""
