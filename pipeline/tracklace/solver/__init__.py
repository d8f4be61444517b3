"""From a scored graph to tracks."""
