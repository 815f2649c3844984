# Every shell on a cluster machine reads this, so the study command needs no extra option there.
export PATH="$HOME/venv/bin:$PATH"
export RAY_ADDRESS=auto RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
# A head that `ray start` made reports even that its statistics are off. Nothing listens here.
export RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
export MLFLOW_TRACKING_URI=http://127.0.0.1:5000 MLFLOW_DISABLE_TELEMETRY=true
export HF_HUB_DISABLE_TELEMETRY=1
export TRAINABLES_MLFLOW_DATABASE=$HOME/mlflow/mlflow.db  # so that a study can record trials in bulk
