__import__: common.toml
optimization_procedure_name: descent_search
num_best_jobs_whose_data_is_kept: 2

optimizer_str: cem_metaoptimizer
optimizer_settings: { num_jobs_in_elite: 5, with_restarts: no }
optimization_setting:
  metric_to_optimize: loss
  minimize: yes
  number_of_samples: 20
  n_jobs_per_iteration: 4

optimized_params:
  - { param: opt.lr, distribution: TruncatedLogNormal, bounds: [1.0e-4, 0.1] }
  - { param: opt.momentum, distribution: TruncatedNormal, bounds: [0.0, 0.95] }
  - { param: opt.nesterov, distribution: Discrete, options: [no, yes] }
