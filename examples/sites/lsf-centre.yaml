# A centre that runs IBM Spectrum LSF. Copy this to ~/.config/studyq/sites.yaml and put in your centre's names.
# `studyq enqueue SPEC --dry-run` shows the bsub call that results.
centre:
  scheduler: lsf
  # `site: auto` picks this entry on these hosts.
  detect:
    hostname: ['login*.hpc.example.org']

  # Defaults, which a spec overrides key by key.
  resources:
    queue: normal
    account: my-project # -P
    memory: 4G
    time: 4h
    # A -R here is folded into ours, so this adds to the memory request.
    extra: ['-R', 'select[type==any]']

  # `queue: a100` in a spec then means all of this.
  queues:
    a100:
      queue: gpu
      gpus: 1
      gpu_type: NVIDIAA100_SXM4_40GB # as `lshosts -gpu` spells it
      gpu_memory: 32G
      cpus: 8
      memory: 64G
    long:
      queue: long
      time: 3 days

  environment:
    modules: [python/3.11]

  max_jobs: 500 # below MAX_PEND_JOBS, which `busers -w` shows
  max_array: 1000 # MAX_JOB_ARRAY_SIZE

  options:
    # host, or reserved_slot where RESOURCE_RESERVE_PER_TASK=Y, or slot where -M is for each slot as well.
    memory_per: host
    # Only if bsub must be given bare numbers: the value of LSF_UNIT_FOR_LIMITS.
    # memory_unit: MB
    # Only where there is no `bsub -gpu`: the resource that counts GPUs.
    # gpu_resource: ngpus_excl_p
    # Variables that the centre's job starter needs before the job script has restored your environment.
    # pass_variables: LSF_DOCKER_VOLUMES

  # To run the engine on another machine that shares the filesystem:
  # ssh: login1.hpc.example.org
