# A small head and GPU workers on AWS. Follow docs/cluster.md: cluster/aws-access.yaml comes first.
# Every key that Ray would fill with an unsafe or outdated default is set here.
cluster_name: subjective-tuning
max_workers: 4  # the cap on spending: never more GPU machines than this
idle_timeout_minutes: 5
upscaling_speed: 4

provider:
  type: aws
  region: us-west-2
  availability_zone: us-west-2a,us-west-2b,us-west-2c
  cache_stopped_nodes: false  # terminate them: a stopped machine's disk is still billed

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # it drives and records, and trains nothing
    max_workers: 0
    node_config:
      SecurityGroupIds: [sg-REPLACE]  # the output of cluster/aws-access.yaml
      InstanceType: m6i.xlarge
      ImageId: resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
      IamInstanceProfile: {Name: subjective-tuning-head}
      MetadataOptions: {HttpTokens: required}
  gpu:
    resources: {}  # Ray reads them off the instance type
    min_workers: 0
    max_workers: 4
    node_config:
      SecurityGroupIds: [sg-REPLACE]
      InstanceType: g5.xlarge  # one A10G with 24 GB; on demand
      ImageId: resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
      MetadataOptions: {HttpTokens: required}

# From here on, cluster-ssh.yaml is the same.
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
