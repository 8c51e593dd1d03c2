# Each trial trains on two nodes, with two ranks on each. It needs a Python with PyTorch.
# Without a cluster: enqueue-study study.yaml resources.nodes=1 --wait
name: ddp
command: [python, train.py, '{flags}']

params:
  lr: [0.003, 0.03]
  epochs: 20

objective:
  minimize: val_loss

resources:
  nodes: 2
  tasks_per_node: 2
  # Counts are for each node. With `gpus: 2` each rank takes one GPU.
  cpus: 2
  memory: 4G
  time: 15m
  warn_before: 2m

environment:
  variables:
    OMP_NUM_THREADS: 1
