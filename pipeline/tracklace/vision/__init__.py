"""Everything that reads pixels: decoding, detection, camera motion and appearance."""
