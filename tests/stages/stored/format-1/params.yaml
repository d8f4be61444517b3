detect:
  fps: null
  first_frame: 0
  classes: null
  image_size: null
  image_ids_are_frames: false
  detector: null
  sample_fps: 9.0
  every_frame: false
  zoom: 1.0
  min_score: 0.1
camera:
  motion: auto
embed:
  backbone: histograms
  add_histograms: true
  frames_per_second: 10.0
graph:
  max_gap_seconds: 5.0
  reidentify_seconds: 0.0
classify:
  matcher: mpn
  model: default
  rounding: flow
solve:
  entry_cost: 0.25
  exit_cost: 0.25
  detection_weight: 1.0
  head_count: null
  corrections: null
  max_fill_seconds: 5.0
  smooth: true
evaluate:
  classes: null
  ignored_height_pixels: 0.0
report:
  lines: {gate: [[120, 0], [120, 480]]}
  zones: {porch: [[130, 0], [300, 0], [300, 480], [130, 480]]}
  reference_points: []
  anchor: bottom
  frame_range: null
  sequences: {}
  doubtful_links: 12
