#!/usr/bin/env bash
# What `ray up` runs on each machine, on AWS and in a lab alike: node.sh setup|head|worker
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=cluster/environment.sh
. "$project/cluster/environment.sh"

# uv takes the machine's own Python of that version, or else downloads one.
new_venv() {
  if ! python3 -m ensurepip --version >/dev/null 2>&1; then  # Ubuntu packages it apart
    sudo apt-get -o DPkg::Lock::Timeout=600 update
    sudo apt-get -o DPkg::Lock::Timeout=600 install --yes python3-venv
  fi
  local tools
  tools=$(mktemp -d)
  python3 -m venv "$tools"
  "$tools/bin/pip" install --quiet uv
  "$tools/bin/uv" venv --quiet --no-project --clear --seed --python "$1" ~/venv
  rm -r "$tools"
}

setup() {
  local version
  version=$(cat "$project/.python-version")
  if [ ! -x ~/venv/bin/pip ] || [ ! -x ~/venv/bin/"python$version" ]; then
    new_venv "$version"
  fi
  ~/venv/bin/pip install --quiet --constraint "$project/constraints.txt" --editable "${project}[aws]"
  local line=". $project/cluster/environment.sh"
  grep -qxF "$line" ~/.bashrc 2>/dev/null || echo "$line" >>~/.bashrc
}

start_ray() {
  ray stop
  ulimit -n "$(ulimit -Hn)"
  # So that Ray's agents notice at once when their node has stopped.
  RAY_enable_pipe_based_agent_to_parent_health_check=1 env -u RAY_ADDRESS ray start --disable-usage-stats "$@"
}

serve_mlflow() {
  mkdir -p ~/mlflow
  MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false mlflow server --host 127.0.0.1 --port 5000 --workers 1 \
    --backend-store-uri "sqlite:///$TRAINABLES_MLFLOW_DATABASE" --artifacts-destination ~/mlflow/artifacts &
  # `ray down` stops only Ray, so the server follows it out.
  tail --pid "$(pgrep --newest --exact --uid "$(id -u)" gcs_server)" --follow /dev/null
  kill -- -$$
}

start_head() {
  # Ray's newer autoscaler never starts the workers of an SSH cluster.
  RAY_enable_autoscaler_v2=0 start_ray --head --port 6379 --num-cpus 0 --num-gpus 0 \
    --dashboard-host 127.0.0.1 --autoscaling-config ~/ray_bootstrap_config.yaml
  setsid bash "$0" mlflow >~/mlflow.log 2>&1 </dev/null &
  curl --silent --show-error --fail --noproxy '*' --retry 120 --retry-delay 1 --retry-connrefused \
    "$MLFLOW_TRACKING_URI/health" >/dev/null 2>&1 || { cat ~/mlflow.log; exit 1; }
}

case "${1:-}" in
  setup) setup ;;
  head) start_head ;;
  mlflow) serve_mlflow ;;
  worker) start_ray --address "$RAY_HEAD_IP:6379" ;;
  *) echo "usage: node.sh setup|head|worker" >&2; exit 2 ;;
esac
