"""Simulated worlds, and simulated detectors to look at them or at real labels."""

from tracklace.training.simulator.scenes import KINDS, clip_seconds, redetect, simulate

__all__ = ["KINDS", "clip_seconds", "redetect", "simulate"]
