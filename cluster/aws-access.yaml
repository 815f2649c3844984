# What cluster.yaml uses in place of Ray's defaults, which open SSH to everyone and give the head
# full access to EC2 and S3. docs/cluster.md has the command.
AWSTemplateFormatVersion: "2010-09-09"
Description: The firewall and the autoscaler's permissions for the subjective-tuning cluster

Parameters:
  SshFrom:
    Type: String
    Description: The addresses that may log in, such as 203.0.113.7/32
    AllowedPattern: '^(\d{1,3}\.){3}\d{1,3}/(1[6-9]|2\d|3[0-2])$'

Resources:
  Group:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: SSH from the owner, and anything between members
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: 22, ToPort: 22, CidrIp: {Ref: SshFrom}}
  BetweenMembers:
    Type: AWS::EC2::SecurityGroupIngress
    Properties:
      GroupId: {"Fn::GetAtt": [Group, GroupId]}
      SourceSecurityGroupId: {"Fn::GetAtt": [Group, GroupId]}
      IpProtocol: "-1"
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: "sts:AssumeRole"}
      Policies:
        - PolicyName: autoscaler
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["ec2:DescribeInstances", "ec2:DescribeInstanceTypes"]
                Resource: "*"
              - Effect: Allow  # to look the machine image up
                Action: "ssm:GetParameters"
                Resource: "arn:aws:ssm:*::parameter/aws/service/deeplearning/*"
              - Effect: Allow  # to start this cluster's machines
                Action: "ec2:RunInstances"
                Resource: "arn:aws:ec2:*:*:instance/*"
                Condition: {StringEquals: {"aws:RequestTag/ray-cluster-name": subjective-tuning}}
              - Effect: Allow  # and to use what a machine is made of
                Action: "ec2:RunInstances"
                Resource:
                  - "arn:aws:ec2:*::image/*"
                  - "arn:aws:ec2:*:*:key-pair/*"
                  - "arn:aws:ec2:*:*:network-interface/*"
                  - "arn:aws:ec2:*:*:subnet/*"
                  - "arn:aws:ec2:*:*:volume/*"
                  - "Fn::Sub": "arn:aws:ec2:*:*:security-group/${Group.GroupId}"
              - Effect: Allow
                Action: "ec2:CreateTags"
                Resource: "arn:aws:ec2:*:*:instance/*"
                Condition: {StringEquals: {"ec2:CreateAction": RunInstances}}
              - Effect: Allow  # to manage this cluster's machines, and no others
                Action: ["ec2:CreateTags", "ec2:TerminateInstances"]
                Resource: "arn:aws:ec2:*:*:instance/*"
                Condition: {StringEquals: {"aws:ResourceTag/ray-cluster-name": subjective-tuning}}
  Profile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      InstanceProfileName: subjective-tuning-head
      Roles: [{Ref: Role}]

Outputs:
  SecurityGroupId:
    Value: {"Fn::GetAtt": [Group, GroupId]}
