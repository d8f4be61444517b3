"""The network runtime, model files and the shipped weights."""
