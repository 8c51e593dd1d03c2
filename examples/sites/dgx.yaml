# One machine with eight GPUs and no scheduler. Copy this to ~/.config/studyq/sites.yaml.
dgx:
  scheduler: local
  detect:
    hostname: dgx*

  # A trial gets one GPU and its share of the rest. GPUs that others are using are skipped.
  resources:
    gpus: 1
    cpus: 16
    memory: 120G

  # `queue: half` in a spec gives a trial four GPUs, and `queue: cpu` none.
  queues:
    half: { gpus: 4, cpus: 64, memory: 480G }
    cpu: { gpus: 0, cpus: 4, memory: 16G }

  environment:
    variables:
      OMP_NUM_THREADS: 4
