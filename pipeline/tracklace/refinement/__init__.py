"""From paths to the tracks table: interpolation, smoothing and the learned refiner."""
