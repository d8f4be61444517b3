"""`sgt`: the Sparse Graph Tracker (Hyun et al.), which recovers weak detections by their links."""
