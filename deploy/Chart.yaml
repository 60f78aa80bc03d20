apiVersion: v2
name: berth
description: A batch scheduler for Kubernetes that reads Volcano's and YuniKorn's configurations
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
