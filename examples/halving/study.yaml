# Successive halving tries many points for one epoch, and gives the best third of each rung three times as many. A
# promoted point is a new trial, which goes on from the checkpoint in STUDYQ_LOAD_FROM.
name: halving
command: [python3, train.py, --lr, '{lr}', --bumps, '{bumps}', --width, '{width}', --epochs, '{epochs}']

params:
  lr: { low: 0.001, high: 1, log: true }
  bumps: { low: 3, high: 40, type: int }
  width: { low: 0.01, high: 1, log: true }

objective: { minimize: error }
search:
  algorithm: halving
  trials: 40
  options: { resource_name: epochs, min_resource: 1, max_resource: 27 }
