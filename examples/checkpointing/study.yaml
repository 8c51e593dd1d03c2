# A training that takes longer than one job may. When the warning comes it saves a checkpoint and exits 75, and
# studyq runs it again. For a 3-day training in 4-hour jobs, write `time: 4h` and `warn_before: 10m`.
name: checkpointing
command: [python3, train.py]

params:
  lr: [0.01, 0.05]
  steps: 100

objective: { minimize: loss }
resources:
  time: 20s
  warn_before: 17s
