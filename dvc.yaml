# Each stage covers every sequence in data/. Its tables persist between runs and carry a key, so a stage that
# reruns redoes only the sequences that have changed. outputs/.tracklace/dvc/<stage> hands failed sequences on
# to the report, and lets DVC see the model and corrections files that params.yaml names.
# .installed links to the installed code, so that an upgrade reruns the pipeline. If DVC cannot find a file
# there, run `dvc repro --force`, which repeats no work that is still valid.
stages:
  detect:
    cmd: tracklace detect data --under-dvc
    deps: [data, .installed]
    params: [detect]
    outs:
      - outputs/frames: &result { persist: true }
      - outputs/detections: *result
      - outputs/.tracklace/sources: *result
      - outputs/.tracklace/dvc/detect: &status { cache: false }

  camera:
    cmd: tracklace camera --under-dvc
    deps: [data, outputs/frames, outputs/detections, outputs/.tracklace/dvc/detect]
    params: [camera]
    outs:
      - outputs/camera: *result
      - outputs/.tracklace/dvc/camera: *status

  embed:
    cmd: tracklace embed --under-dvc
    deps: [data, outputs/camera, outputs/.tracklace/dvc/camera]
    params: [embed]
    outs:
      - outputs/embeddings: *result
      - outputs/.tracklace/dvc/embed: *status

  graph:
    cmd: tracklace graph --under-dvc
    deps: [outputs/embeddings, outputs/.tracklace/dvc/embed]
    params: [graph, classify]
    outs:
      - outputs/graph: &uncached { persist: true, cache: false }
      - outputs/.tracklace/dvc/graph: *status

  classify:
    cmd: tracklace classify --under-dvc
    deps: [outputs/graph, outputs/.tracklace/dvc/graph]
    params: [classify]
    outs:
      - outputs/scored: *uncached
      - outputs/.tracklace/dvc/classify: *status

  solve:
    cmd: tracklace solve --under-dvc
    deps: [outputs/scored, outputs/.tracklace/dvc/classify]
    params: [solve]
    outs:
      - outputs/tracks: *result
      - outputs/corrections: *uncached
      - outputs/.tracklace/dvc/solve: *status

  evaluate:
    cmd: tracklace evaluate --under-dvc
    deps: [data, outputs/tracks, outputs/.tracklace/dvc/solve]
    params: [evaluate]
    outs:
      - outputs/switches
      - outputs/plots
      - outputs/metrics.json
      - outputs/.tracklace/dvc/evaluate: *status

  report:
    cmd: tracklace report --under-dvc
    # The whole of params.yaml: as `params`, DVC fails on names that look like numbers or dates.
    deps: [params.yaml, outputs/tracks, outputs/switches, outputs/metrics.json, outputs/.tracklace/dvc/evaluate]
    outs:
      - outputs/report: *uncached

metrics:
  - outputs/metrics.json

plots:
  - HOTA by sequence: { template: bar_horizontal, x: HOTA, y: { outputs/plots/scores.json: sequence } }
  - IDF1 by sequence: { template: bar_horizontal, x: IDF1, y: { outputs/plots/scores.json: sequence } }
