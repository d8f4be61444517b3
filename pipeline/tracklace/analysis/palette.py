"""The colours of tracks, the same in videos and on the page."""

# RGB. Track k has colour k mod 12: bright enough to show on footage, and far in hue from its neighbours.
PALETTE = (
    (166, 120, 255),
    (46, 168, 255),
    (255, 138, 41),
    (38, 208, 124),
    (255, 92, 138),
    (250, 204, 21),
    (34, 211, 238),
    (240, 82, 66),
    (163, 220, 53),
    (232, 110, 240),
    (112, 136, 255),
    (214, 168, 112),
)
