"""Box recovery: a second look at the pixels, where a track is hidden or ends."""
