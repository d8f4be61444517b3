"""The detector half of the usual do-it-yourself pipeline: stock transformers on every frame.

PEERS/bin/python benchmarks/stock_detector.py SET_DIR OUT_DIR [MODEL]

Copies each sequence's labels to OUT_DIR beside a new det/det.txt, ready for peers.py, and prints
the time spent decoding and detecting.
"""

import json
import shutil
import sys
import time
from pathlib import Path

import av
from transformers import pipeline

if len(sys.argv) < 3:
    sys.exit(__doc__)
model = sys.argv[3] if len(sys.argv) > 3 else "facebook/detr-resnet-50"
detector = pipeline("object-detection", model=model)
for video in sorted(Path(sys.argv[1]).glob("*/video.mp4")):
    out = Path(sys.argv[2]) / video.parent.name
    shutil.copytree(video.parent, out, ignore=shutil.ignore_patterns("*.mp4", "det"), dirs_exist_ok=True)
    rows = []
    start = time.perf_counter()
    for number, frame in enumerate(av.open(str(video)).decode(video=0), 1):
        for found in detector(frame.to_image(), threshold=0.9):
            left, top, right, bottom = found["box"].values()
            if found["label"] == "person":
                box = f"{left},{top},{right - left},{bottom - top}"
                rows.append(f"{number},-1,{box},{found['score']:.4f}\n")
    seconds = time.perf_counter() - start
    (out / "det").mkdir(exist_ok=True)
    (out / "det/det.txt").write_text("".join(rows))
    print(json.dumps({"sequence": out.name, "frames": number, "seconds": round(seconds, 1)}), flush=True)
