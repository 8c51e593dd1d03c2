# Tunes a small neural network that learns to tell two spirals apart. It needs nothing but Node.
name: quickstart
command: [node, train.mjs]

params:
  lr: { low: 0.001, high: 1, log: true }
  hidden: { low: 4, high: 48, type: int }
  activation: [tanh, relu]
  optimizer: [adam, sgd]
  momentum: { low: 0, high: 0.9, step: 0.1, when: { optimizer: [sgd] } }
  epochs: 80

objective: { minimize: val_loss }
search: { trials: 40 }
resources: { time: 5m }
