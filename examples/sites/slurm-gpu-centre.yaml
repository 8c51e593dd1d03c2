# A Slurm centre with GPUs. Copy this to ~/.config/studyq/sites.yaml and put in your centre's names.
falcon:
  scheduler: slurm
  # `site: auto` means this site wherever this holds.
  detect:
    file: /etc/slurm/slurm.conf
    contains: ClusterName=falcon
  # The centre allows 500 jobs for each user; some are left for work by hand.
  max_jobs: 450

  # What a study gets unless it says otherwise.
  resources:
    account: p70623
    queue: cpu
    time: 4h

  # A spec says `queue: a100` at every centre, and each sites file says what that means there.
  queues:
    cpu: batch
    a100: { queue: gpu, qos: gpu_normal, gpus: 1, gpu_type: a100, cpus: 16, memory: 120G }
    debug: { queue: gpu, qos: gpu_devel, gpus: 1, time: 10m }

  environment:
    purge: true
    modules: [gcc/12, cuda/12.4]
    variables:
      NCCL_SOCKET_IFNAME: ib0

  # Compute nodes mount home under another name.
  path_map:
    /home: /gpfs/home

  # To run studyq on a workstation that mounts the centre's files:
  # ssh: login.falcon.example.org
