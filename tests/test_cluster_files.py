"""cluster.yaml against Ray's own validation and a mock AWS, and how a cluster is shared out."""

import json
from pathlib import Path

import boto3
import moto
import pytest
import yaml
from ray.autoscaler._private.aws.node_provider import AWSNodeProvider
from ray.autoscaler._private.util import prepare_config, validate_config

from trainables.search import resources
from trainables.search.resources import Allocation

ROOT = Path(__file__).parents[1]
AWS, SSH = (
    yaml.safe_load((ROOT / name).read_text()) for name in ("cluster.yaml", "cluster-ssh.yaml")
)


@pytest.mark.parametrize("config", [AWS, SSH], ids=["aws", "ssh"])
def test_ray_accepts_the_file_and_fills_in_nothing_unsafe(config):
    filled = prepare_config(config)
    validate_config(filled)
    assert not [word for word in ("0.0.0.0", "dev0", "spot") if word in json.dumps(filled)]
    assert all((ROOT / source).exists() for source in filled["file_mounts"].values())


def test_both_files_run_the_same_scripts():
    shared = [key for key in SSH if key not in ("provider", "auth")]
    assert {key: AWS[key] for key in shared} == {key: SSH[key] for key in shared}
    assert "worker_start_ray_commands" in shared


def test_on_a_mock_aws(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_DEFAULT_REGION", AWS["provider"]["region"])
    with moto.mock_aws():
        stacks, ec2, iam = map(boto3.client, ("cloudformation", "ec2", "iam"))
        stacks.create_stack(
            StackName="access",
            TemplateBody=(ROOT / "cluster" / "aws-access.yaml").read_text(),
            Parameters=[{"ParameterKey": "SshFrom", "ParameterValue": "203.0.113.7/32"}],
            Capabilities=["CAPABILITY_NAMED_IAM"],
        )
        group = stacks.describe_stacks()["Stacks"][0]["Outputs"][0]["OutputValue"]
        groups = ec2.describe_security_groups()["SecurityGroups"]
        config = prepare_config(json.loads(json.dumps(AWS).replace("sg-REPLACE", group)))
        config = AWSNodeProvider.bootstrap_config(
            AWSNodeProvider.fillout_available_node_types_resources(config)
        )

        # Ray made no group or role of its own, and opened nothing.
        assert ec2.describe_security_groups()["SecurityGroups"] == groups
        rules = next(g for g in groups if g["GroupId"] == group)["IpPermissions"]
        assert [(r["FromPort"], ip["CidrIp"]) for r in rules for ip in r["IpRanges"]] == [
            (22, "203.0.113.7/32")
        ]
        assert len(iam.list_roles()["Roles"]) == 1

        provider = AWSNodeProvider(config["provider"], config["cluster_name"])
        for kind in config["available_node_types"].values():
            provider.create_node(kind["node_config"], {}, 1)
        machines = {m.instance_type: m for m in boto3.resource("ec2").instances.all()}
        assert machines["m6i.xlarge"].iam_instance_profile["Arn"].endswith("subjective-tuning-head")
        assert not machines["g5.xlarge"].iam_instance_profile
        assert {"Key": "ray-cluster-name", "Value": "subjective-tuning"} in machines[
            "g5.xlarge"
        ].tags

    # A study on that head counts the workers that have not started yet.
    (tmp_path / "ray_bootstrap_config.yaml").write_text(json.dumps(config))
    monkeypatch.setattr(resources, "is_private", lambda: False)
    monkeypatch.setattr(resources, "live_nodes", lambda: [{"memory": 1}])
    resources.check_request(0.5, 0)
    assert resources.uses_gpu(None)
    assert Allocation(1, 0.25, 1).slots(resources.promised_nodes()) == 16
