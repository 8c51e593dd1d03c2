# shellcheck shell=bash disable=SC2154,SC2034

# Rewrites sq_value, a path or a list of them, as this node calls them. The map has its longest prefixes first.
sq_map_paths() {
  local sq_rest=$sq_value: sq_path sq_pair
  sq_value=''
  while [[ -n $sq_rest ]]; do
    sq_path=${sq_rest%%:*} sq_rest=${sq_rest#*:}
    for ((sq_pair = 0; sq_pair < ${#sq_path_map[@]}; sq_pair += 2)); do
      [[ $sq_path/ == "${sq_path_map[sq_pair]}"/* ]] || continue
      sq_path=${sq_path_map[sq_pair + 1]}${sq_path#"${sq_path_map[sq_pair]}"}
      break
    done
    sq_value+=:$sq_path
  done
  sq_value=${sq_value:1}
}

# Restores the variables and functions that the enqueueing shell exported.
sq_load_environment() {
  local sq_entry sq_name sq_value
  while IFS= read -r -d '' sq_entry; do
    sq_name=${sq_entry%%=*} sq_value=${sq_entry#*=}
    if [[ $sq_name == BASH_FUNC_* && $sq_value == '() {'* ]]; then
      sq_name=${sq_name#BASH_FUNC_}
      sq_name=${sq_name%??}
      # shellcheck disable=SC2163
      eval "$sq_name $sq_value" && export -f "$sq_name"
    elif [[ $sq_name == [a-zA-Z_]* && $sq_name != *[!a-zA-Z0-9_]* ]]; then
      [[ ${#sq_path_map[@]} == 0 || $sq_value != */* ]] || sq_map_paths
      # The job knows its own Kerberos ticket and, if it came over ssh, its account and where the scheduler is.
      case $sq_name:$sq_over_ssh in
      KRB5CCNAME:* | HOME:yes | USER:yes | LOGNAME:yes) sq_value=${!sq_name:-$sq_value} ;;
      PATH:yes) sq_value+=:$PATH ;;
      esac
      export "$sq_name=$sq_value"
    fi
  done <"$sq_study/environment"
}

# Sets sq_twin to the frozen copy of a path in the project, if it has one. A link may lead to the project.
sq_find_twin() {
  local sq_top=$1
  [[ -n $sq_code && $1 == /* ]] || return 1
  until [[ $sq_top == "$sq_project" || $sq_top -ef $sq_project ]]; do
    sq_top=${sq_top%/*}
    [[ -n $sq_top ]] || return 1
  done
  sq_twin=$sq_code${1#"$sq_top"}
  [[ -e $sq_twin ]]
}

# Search paths look in the frozen copy first. The project's own folder stays, for what is built there and ignored.
sq_prefer_frozen() {
  local sq_name sq_rest sq_path sq_list sq_twin
  for sq_name in PATH PYTHONPATH LD_LIBRARY_PATH NODE_PATH PERL5LIB RUBYLIB R_LIBS JULIA_LOAD_PATH MATLABPATH CLASSPATH; do
    [[ -n ${!sq_name-} ]] || continue
    sq_rest=${!sq_name}: sq_list=''
    while [[ -n $sq_rest ]]; do
      sq_path=${sq_rest%%:*} sq_rest=${sq_rest#*:}
      if sq_find_twin "$sq_path" && [[ $sq_list: != *":$sq_twin:"* ]]; then sq_list+=:$sq_twin; fi
      sq_list+=:$sq_path
    done
    printf -v "$sq_name" %s "${sq_list:1}"
  done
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
  for sq_init in "${MODULESHOME-}/init/bash" /etc/profile.d/{z00_lmod,lmod,modules}.sh \
    /usr/share/{lmod/lmod,modules,Modules}/init/bash; do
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

# Sets sq_python_path to shell text for PYTHONPATH with the folder $1 added. That comes after the user's own, except
# that a checkout of SHERPA must not win over its replacement.
# shellcheck disable=SC2016
sq_place_library() {
  sq_python_path='${PYTHONPATH:+$PYTHONPATH:}$1'
  [[ $sq_client != sherpa ]] || sq_python_path='$1${PYTHONPATH:+:$PYTHONPATH}'
}

sq_offer_library() {
  sq_place_library
  set -- "$sq_library"
  eval "export PYTHONPATH=\"$sq_python_path\""
}

# PYTHONPATH cannot name a folder with a colon in its path, such as a time of day, but it can name our descriptor of it.
sq_open_library() {
  [[ $sq_library == *:* ]] || return 0
  [[ -z ${sq_library_descriptor-} ]] || exec {sq_library_descriptor}<&-
  ! exec {sq_library_descriptor}<"$sq_library" || sq_library=/proc/$BASHPID/fd/$sq_library_descriptor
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
  # Otherwise the runtime hands values to a shell, which would run a parameter such as $(x).
  export "${sq_prefix%ENV_}_NO_EVAL=1"
  for sq_name in "${!STUDYQ_@}" "${!SHERPA_@}" "${sq_variables[@]%%=*}" MASTER_ADDR MASTER_PORT RANK LOCAL_RANK WORLD_SIZE \
    LOCAL_WORLD_SIZE CUDA_VISIBLE_DEVICES PYTHONUNBUFFERED; do
    [[ -z ${!sq_name+set} ]] || export "$sq_prefix$sq_name=${!sq_name}"
  done
  # The image may have a PYTHONPATH of its own, which can be extended only from inside.
  sq_place_library
  # In a bind, a bare colon or comma would end the path.
  local sq_binds=(--bind "$sq_study" --bind "$PWD")
  sq_binds=("${sq_binds[@]//:/\\:}")
  sq_command=("$sq_runtime" exec "${sq_binds[@]//,/\\,}" --pwd "$PWD" "$@"
    /bin/sh -c "export PYTHONPATH=\"$sq_python_path\"; shift; exec \"\$@\"" sh "$sq_library" "${sq_command[@]}")
}

# Turns this shell into the trial's, then calls the function that it is given. It never returns.
sq_enter() {
  sq_next=$1
  # This also catches a sourced file that exits.
  trap sq_setup_failed EXIT
  # A job that is preempted while it sets up has not failed.
  trap 'trap - ERR EXIT; exit 143' TERM
  sq_doing="reading $sq_study/environment"
  [[ -n $sq_has_environment ]] || sq_load_environment || sq_setup_failed
  export STUDYQ_STUDY=$sq_study_name STUDYQ_TRIAL=$sq_trial STUDYQ_ATTEMPT=$sq_attempt STUDYQ_DIR=$sq_folder/work \
    STUDYQ_PARAMS=$sq_folder/params.json STUDYQ_METRICS=$sq_files.metrics.jsonl STUDYQ_WARNING=$sq_files.warning \
    PYTHONUNBUFFERED=${PYTHONUNBUFFERED-1} "${sq_variables[@]}"
  [[ -z $sq_code ]] || export STUDYQ_CODE=$sq_code
  [[ -z $sq_objective ]] || export STUDYQ_OBJECTIVE=$sq_objective
  # Scripts copy this to CUDA_VISIBLE_DEVICES, so without a token it must name the GPUs that the trial has.
  [[ $sq_client != sherpa ]] || export SHERPA_RESOURCE=${STUDYQ_TOKEN-${CUDA_VISIBLE_DEVICES-}}
  sq_doing="cd $sq_workdir"
  cd -- "$sq_workdir" || sq_setup_failed
  sq_setup
  sq_setup_failed
}

# The last line of sq_setup. What a sourced file sets with `declare -x` would be gone once that function returned.
sq_proceed() {
  trap - ERR EXIT TERM
  set +eu
  "$sq_next"
}

sq_exec_command() { exec -- "${sq_command[@]}"; }

sq_run_command() { sq_enter sq_exec_command; }
