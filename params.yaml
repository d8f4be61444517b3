# After a change here, `dvc repro` reruns the stages that it affects.

detect:
  # Frames a second, such as 25 or 30000/1001. It overrules the rate of a video or a `seqinfo.ini`.
  fps: null
  # The number that a plain table or a YOLO folder gives to the video's first frame.
  first_frame: 0
  # A YOLO folder numbers only every this many frames of its video, as with Ultralytics'
  # `vid_stride`.
  frame_stride: null
  # Track only these labels; all by default. Boxes without a class take it, if only one is given.
  classes: null
  # Width and height in pixels, where the input does not state them; YOLO labels need them.
  image_size: null
  # Take the image ids of a COCO file as its frame numbers.
  image_ids_are_frames: false
  # A Hugging Face id or folder, `FILE.onnx`, `module:function` or `background`. Unset: supplied
  # detections, else the default detector.
  detector: background
  # Frames a second that the detector sees, roughly; up to half as many again where motion is fast.
  # (above 0)
  sample_fps: 9.0
  # Run the detector on all of every frame, whatever `sample_fps` says, even if nothing has changed.
  every_frame: false
  # Scales the detector's input: above 1 finds smaller objects, below 1 is faster. (at least 0.25,
  # at most 3.0)
  zoom: 1.0
  # Detect in overlapping tiles of this side too, for objects that are small in a large frame. (at
  # least 32)
  tile_pixels: null
  # The corners [[x, y], ...] of the area to detect in. Unset: all, unless `background` finds an
  # arena.
  arena: null
  # Only for `background`: the [least, greatest] area of one object. Unset: any, unless one is
  # found.
  area_range_pixels: null
  # A detector's weaker boxes are dropped. Keep it low, since the tracker weighs scores itself. (at
  # least 0.0, below 1.0)
  min_score: 0.1

camera:
  # `auto` reads it from pixels, else `gmc.txt`, else the boxes; `fixed` declares no motion and no
  # cuts. (`auto`, `boxes`, `fixed`)
  motion: auto

embed:
  # What describes a box: `histograms`, the id or folder of a timm or transformers model, or `none`.
  # Unset: the appearance head of a tuned detector, else `histograms`.
  backbone: null
  # Whether colour and texture histograms join a network's features; a ReID network can do without.
  add_histograms: true
  # At most this many frames a second have their boxes described; fewer is cheaper and less sure.
  # (above 0)
  frames_per_second: 10.0

graph:
  # The longest absence bridged; twice this if hidden and appearance agrees. Unset: 5 s, or 25
  # samples. (above 0)
  max_gap_seconds: null
  # An object that returns within this long, anywhere in the image, keeps its id if it looks the
  # same. (at least 0)
  reidentify_seconds: 0.0

classify:
  # The method that scores the graph: `mpn`, `mpn-dense`, `hypergraph`, `sgt`, `flow`, `kalman`, or
  # your own as `module:object`.
  matcher: mpn
  # The matcher's weights: `default`, `simulated`, or a file from `tracklace train`.
  model: default
  # A column of the detections with tags, plates or another tracker's ids. Equal ids join tracks.
  id_column: null
  # Whether those ids are always right, so that they also split tracks. Unset: judged for each
  # sequence.
  ids_are_tags: null
  # How `mpn-dense` settles rival edges: `greedy`, by linear programme (`lp`), or by min-cost
  # `flow`. (`greedy`, `lp`, `flow`)
  rounding: flow

solve:
  # The price of starting a track. Higher joins across more doubtful links, and drops more short
  # tracks. (at least 0, at most 1,000)
  entry_cost: 0.25
  # The price of ending a track, with the same effect. (at least 0, at most 1,000)
  exit_cost: 0.25
  # How much a box's own probability counts beside its links'. Higher drops more doubtful tracks.
  # (at least 0, at most 1,000)
  detection_weight: 1.0
  # The most identities that a sequence may have; tracks are joined, across any gap, to meet it. (at
  # least 1, at most 10,000)
  head_count: null
  # The farthest that an object moves in a frame, less the camera's motion. No link implies more.
  # (above 0)
  max_step_pixels: null
  # A CSV file of links to force or forbid: `sequence, source_id, target_id, action`.
  corrections: null
  # The longest absence to fill; 0 leaves hidden frames empty. Unset: as for gaps, but 0 for points.
  # (at least 0)
  max_fill_seconds: null
  # Carry a track on briefly past its detections, where its object is likely still in view.
  extrapolate: true
  # Correct and smooth the detector's boxes; false keeps them as they came. Points never move.
  smooth: true
  # Look again at the video where a track is hidden or ends, and add the boxes that are found there.
  recover: false

evaluate:
  # Score only these classes; by default, those of the labels' benchmark, or all that they count.
  classes: null
  # A box this low or lower that matches no label is not an error; with KITTI's labels, at least 25.
  # (at least 0)
  ignored_height_pixels: 0.0
  # How far a point may lie from its label. Unset: half a label's size, or half the labels' spacing.
  match_distance_pixels: null

report:
  # Segments whose crossings are counted, as `name: [[x, y], [x, y]]`.
  lines: {}
  # Polygons in which dwell time is measured, as `name: [[x, y], [x, y], [x, y], ...]`.
  zones: {}
  # Four spots on flat ground, each `{pixel: [x, y], metres: [x, y]}`; they add results in metres.
  reference_points: []
  # The point of a box that is followed: `bottom` (feet, wheels), or `centre` for a view from above.
  # (`bottom`, `centre`)
  anchor: bottom
  # Report only on frames `[first, last]`, with shapes drawn on the first; all frames by default.
  frame_range: null
  # The length of a time bin. (at least 1, at most 604,800)
  bin_seconds: 900
  # When each recording began, as `sequence: "2025-05-01 07:30"`; this overrules the input's own
  # dates.
  start_times: {}
  # The wall clock's zone, such as `Europe/Paris`. Unset: each start's own offset, all year round.
  time_zone: null
  # The unit of the speeds at lines, given reference points. (`km/h`, `mph`, `m/s`)
  speed_unit: km/h
  # For a named sequence, its own keys from `lines` to `frame_range`, in place of the shared ones.
  sequences: {}
  # How many of each sequence's least certain links the page shows. (at least 0, at most 500)
  doubtful_links: 12
