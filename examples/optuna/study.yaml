# Optuna chooses the points, and studyq runs them. Needs `pip install optuna` in the shell that enqueues.
name: optuna
command: >-
  awk 'BEGIN { print "loss:", (log({lr}) / log(10) + 3) ^ 2 + ({momentum:-0.9} - 0.7) ^ 2 + 1 / {layers} }'
metrics: [loss]
params:
  lr: { low: 1e-6, high: 1, log: true }
  layers: { low: 1, high: 8, type: int }
  optimizer: [adam, sgd]
  momentum: { low: 0, high: 0.9, step: 0.1, when: { optimizer: sgd } }
objective: { minimize: loss }
search:
  algorithm: external
  trials: 30
  options:
    command: [python3, bridge.py]
    settings: { sampler: TPESampler, n_startup_trials: 8 }
