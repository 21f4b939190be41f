# SPDX-License-Identifier: GPL-2.0-or-later
# Leave for the agent to taint. Then turn that on:
#
#     kubectl -n zeroflap set env daemonset/zfkube TAINT=node MAX_TAINTED=2%
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: zfkube-taint}
rules:
  # For TAINT=node or both.
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
  # For TAINT=device or both.
  - {apiGroups: [resource.k8s.io], resources: [devicetaintrules], verbs: [list, create, delete]}
  # For a MAX_TAINTED that is a share, to count the nodes.
  - {apiGroups: [""], resources: [nodes], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: zfkube-taint}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: zfkube-taint}
subjects: [{kind: ServiceAccount, name: zfkube, namespace: zeroflap}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: zfkube-slots, namespace: zeroflap}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, create, update, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: zfkube-slots, namespace: zeroflap}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: zfkube-slots}
subjects: [{kind: ServiceAccount, name: zfkube, namespace: zeroflap}]
