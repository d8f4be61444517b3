"""`mpn-dense`: MPNTrack (Brasó and Leal-Taixé), a message passing network over single detections."""
