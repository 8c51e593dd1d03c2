# Population based training finds a schedule for the learning rate: large while the weights are far off, then ever
# smaller. Each trial trains one member for one generation, from the checkpoint in STUDYQ_LOAD_FROM.
name: pbt
command: [python3, train.py]

params:
  lr: { low: 1.0e-5, high: 1, log: true }
  steps: 300 # In each generation.

objective: { minimize: error }
search:
  algorithm: pbt
  options: { population: 10, generations: 12, factors: [0.5, 1.5], fraction: 0.4 }
