# A lab's own machines, over SSH. Fill in the addresses and the account, and see docs/cluster.md.
cluster_name: subjective-tuning

provider:
  type: local
  head_ip: HEAD_ADDRESS  # drives and records, and trains nothing
  worker_ips: [WORKER_ADDRESS]  # all of them are used, and no others

auth:
  ssh_user: USER
  ssh_private_key: ~/.ssh/cluster  # Ray copies it to the head: make one for this cluster alone

# From here on, cluster.yaml is the same.
file_mounts:
  ~/project/analysis: analysis
  ~/project/cluster: cluster
  ~/project/search_spaces: search_spaces
  ~/project/trainables: trainables
  ~/project/.python-version: .python-version
  ~/project/constraints.txt: constraints.txt
  ~/project/pyproject.toml: pyproject.toml
  ~/project/README.md: README.md
rsync_exclude: [__pycache__]
setup_commands: [bash ~/project/cluster/node.sh setup]
head_setup_commands: []
worker_setup_commands: []
head_start_ray_commands: [bash ~/project/cluster/node.sh head]
worker_start_ray_commands: [bash ~/project/cluster/node.sh worker]
