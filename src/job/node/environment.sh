# shellcheck shell=bash disable=SC2154,SC2034

# Restores the variables and functions that the enqueueing shell exported.
sq_load_environment() {
  local sq_entry sq_name sq_value sq_pair
  while IFS= read -r -d '' sq_entry; do
    sq_name=${sq_entry%%=*} sq_value=${sq_entry#*=}
    if [[ $sq_name == BASH_FUNC_* && $sq_value == '() {'* ]]; then
      sq_name=${sq_name#BASH_FUNC_}
      sq_name=${sq_name%??}
      # shellcheck disable=SC2163
      eval "$sq_name $sq_value" && export -f "$sq_name"
    elif [[ $sq_name == [a-zA-Z_]* && $sq_name != *[!a-zA-Z0-9_]* ]]; then
      for ((sq_pair = 0; sq_pair < ${#sq_path_map[@]}; sq_pair += 2)); do
        sq_value=:$sq_value:
        sq_value=${sq_value//":${sq_path_map[sq_pair]}/"/:"${sq_path_map[sq_pair + 1]}"/}
        sq_value=${sq_value//":${sq_path_map[sq_pair]}:"/:"${sq_path_map[sq_pair + 1]}":}
        sq_value=${sq_value:1:${#sq_value}-2}
      done
      export "$sq_name=$sq_value"
    fi
  done <"$sq_study/environment"
}

sq_setup_failed() {
  trap - ERR EXIT
  echo "studyq: setting up failed at: $sq_doing" >&2
  sq_record setup "line=${sq_doing//[$'\t\n']/ }"
  exit 1
}

# For a line of the user's: any of its own commands that fails counts, but not one inside a file that it sources.
sq_on_error() {
  [[ ${FUNCNAME[1]} == sq_setup ]] || return 0
  [[ $sq_doing != *$'\n'* ]] || sq_doing=$1
  sq_setup_failed
}

# Batch shells are no login shells, and often lack the `module` function.
sq_module() {
  local sq_init
  for sq_init in "${MODULESHOME-}/init/bash" /etc/profile.d/{z00_lmod,lmod,modules}.sh /usr/share/modules/init/bash; do
    type module &>/dev/null && break
    # shellcheck disable=SC1090
    [[ ! -r $sq_init ]] || source "$sq_init"
  done
  module "$@"
}

sq_conda() {
  local sq_tool sq_hook
  for sq_tool in "${CONDA_EXE-}" conda "${MAMBA_EXE-}" micromamba mamba; do
    sq_tool=$(type -P "$sq_tool") || continue
    if [[ $sq_tool == *mamba ]]; then
      sq_hook=$("$sq_tool" shell hook --shell bash) && eval "$sq_hook" && "${sq_tool##*/}" activate "$1"
    else
      sq_hook=$("$sq_tool" shell.bash hook) && eval "$sq_hook" && conda activate "$1"
    fi
    return
  done
  echo 'studyq: none of conda, micromamba and mamba is on PATH' >&2
  return 1
}

# Puts the container runtime in front of the command. Our variables get in even with --cleanenv.
sq_contain() {
  local sq_runtime sq_name
  if ! sq_runtime=$(type -P apptainer || type -P singularity); then
    echo 'studyq: neither apptainer nor singularity is on PATH' >&2
    return 1
  fi
  local sq_prefix=APPTAINERENV_
  [[ $sq_runtime == */apptainer ]] || sq_prefix=SINGULARITYENV_
  for sq_name in "${!STUDYQ_@}" "${sq_variables[@]%%=*}" MASTER_ADDR MASTER_PORT RANK LOCAL_RANK WORLD_SIZE \
    LOCAL_WORLD_SIZE CUDA_VISIBLE_DEVICES PYTHONUNBUFFERED; do
    [[ -z ${!sq_name+set} ]] || export "$sq_prefix$sq_name=${!sq_name}"
  done
  sq_command=("$sq_runtime" exec --bind "$sq_study" --bind "$PWD" --pwd "$PWD" "$@" "${sq_command[@]}")
}

# Turns this shell into the trial's.
sq_enter() {
  # This also catches a sourced file that exits.
  trap sq_setup_failed EXIT
  sq_doing="reading $sq_study/environment"
  sq_load_environment || sq_setup_failed
  export STUDYQ_STUDY=$sq_study_name STUDYQ_TRIAL=$sq_trial STUDYQ_ATTEMPT=$sq_attempt STUDYQ_DIR=$sq_folder/work \
    STUDYQ_PARAMS=$sq_folder/params.json STUDYQ_METRICS=$sq_files.metrics.jsonl \
    PYTHONUNBUFFERED=${PYTHONUNBUFFERED-1} "${sq_variables[@]}"
  sq_doing="cd $sq_workdir"
  cd -- "$sq_workdir" || sq_setup_failed
  sq_setup
  trap - ERR EXIT
}

sq_run_command() {
  sq_enter
  exec -- "${sq_command[@]}"
}
