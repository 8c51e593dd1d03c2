const setOf = (words: string): Set<string> => new Set(words.trim().split(/\s+/));

/** Commands that run nothing else, and look at no variable of studyq's unless their arguments name it. */
export const PLAIN_COMMANDS = setOf(`
  : [ [[ awk basename bc break cat chmod continue cp cut date declare dirname echo exit export false grep head hostname ln
  local ls mkdir module mv nproc nvidia-smi printf pwd read return rm sed seq set shift sleep sort tail tar tee test touch
  tr true ulimit umask uname unset wait wc`);

/** Words that may stand between the start of a command and its script. */
export const RUNNERS =
  /^(python[\d.]*|(ba)?sh|node|source|\.|exec|env|time|timeout|nice|nohup|srun|mpirun|mpiexec|torchrun|accelerate|deepspeed|uv|poetry|run|launch)$/;

/** Python packages that neither read a trial's parameters nor load code that the script does not import. */
export const PLAIN_PACKAGES = setOf(`
  __future__ abc argparse array ast atexit base64 bisect collections concurrent contextlib copy csv dataclasses datetime
  decimal enum errno fractions functools gc glob gzip hashlib heapq io itertools json logging math multiprocessing numbers
  operator os pathlib pickle platform pprint queue random re shutil signal socket statistics string struct sys tempfile
  textwrap threading time tomllib traceback types typing uuid warnings zipfile
  PIL absl accelerate catboost click cv2 datasets einops evaluate fire flax gym gymnasium h5py jax keras lightgbm lightning
  matplotlib mlflow numpy optax pandas peft polars pytorch_lightning rich scipy seaborn sklearn tensorboard tensorboardX
  tensorflow timm tokenizers toml torch torchaudio torchmetrics torchvision tqdm transformers typer typing_extensions wandb
  xgboost yaml`);

/** Ways of Python and Node to run code, or to find a variable, that the text does not name. */
export const INDIRECTION =
  /(?<![\w.])(exec|eval|__import__)\(|\bos\.(system|popen|exec|spawn|posix_spawn)|\bsys\.path\b|expandvars|child_process|worker_threads|\b(import|require)\((?!['"])/;
