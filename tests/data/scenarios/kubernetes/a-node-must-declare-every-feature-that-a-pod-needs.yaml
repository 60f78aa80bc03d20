# a declares nothing, and no node has both features that `both` needs. Such nodes are dropped as a set,
# before their room is looked at.
# expect: {"placed": {"init-restarts on b": 1, "host-network on c": 1, "mount on d": 1, "ordinary on a": 1}, "pending": {"both": "NoNodeFits", "huge": "NoNodeFits"}, "mentions": {"both": ["4 node(s) didn't match Pod's required features"], "huge": ["1 Insufficient cpu"]}, "live": false}
{apiVersion: v1, kind: Node, metadata: {name: a, labels: {at: a}}, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 20}}}
---
{apiVersion: v1, kind: Node, metadata: {name: b, labels: {at: b}}, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 20}, declaredFeatures: [RestartAllContainersOnContainerExits, SomethingNewer]}}
---
{apiVersion: v1, kind: Node, metadata: {name: c, labels: {at: c}}, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 20}, declaredFeatures: [UserNamespacesHostNetworkSupport]}}
---
{apiVersion: v1, kind: Node, metadata: {name: d, labels: {at: d}}, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 20}, declaredFeatures: [VolumeBindMountOptions]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: init-restarts}, spec: {schedulerName: berth, containers: [{name: c}], initContainers: [{name: i, restartPolicy: Never, restartPolicyRules: [{action: RestartAllContainers, exitCodes: {operator: In, values: [88]}}]}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: host-network}, spec: {schedulerName: berth, containers: [{name: c}], hostNetwork: true, hostUsers: false}}
---
{apiVersion: v1, kind: Pod, metadata: {name: mount}, spec: {schedulerName: berth, containers: [{name: c, volumeMounts: [{name: v, mountPath: /v, bindMountOptions: [noexec]}]}], volumes: [{name: v, emptyDir: {}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: both}, spec: {schedulerName: berth, containers: [{name: c, volumeMounts: [{name: v, mountPath: /v, bindMountOptions: [noexec]}]}], hostNetwork: true, hostUsers: false, volumes: [{name: v, emptyDir: {}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: huge}, spec: {schedulerName: berth, containers: [{name: c, resources: {requests: {cpu: 9}}}], hostNetwork: true, hostUsers: false}}
---
{apiVersion: v1, kind: Pod, metadata: {name: ordinary}, spec: {schedulerName: berth, containers: [{name: c, restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [88]}}]}], nodeSelector: {at: a}, hostUsers: false}}
