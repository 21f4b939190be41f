# SPDX-License-Identifier: GPL-2.0-or-later
# The agent, with leave only to report a condition and events. taints.yaml lets it act.
# Put your own image into the DaemonSet; the Containerfile builds it.
apiVersion: v1
kind: Namespace
metadata:
  name: zeroflap
  labels:
    # The lower levels forbid a hostPath volume.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: zfkube, namespace: zeroflap}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: zfkube-report}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: zfkube-report}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: zfkube-report}
subjects: [{kind: ServiceAccount, name: zfkube, namespace: zeroflap}]
---
# The events of a node are in the default namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: zfkube-events, namespace: default}
rules:
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: zfkube-events, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: zfkube-events}
subjects: [{kind: ServiceAccount, name: zfkube, namespace: zeroflap}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: zfkube, namespace: zeroflap}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: zfkube}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels: {app.kubernetes.io/name: zfkube}
    spec:
      serviceAccountName: zfkube
      priorityClassName: system-node-critical
      nodeSelector: {kubernetes.io/os: linux}
      # It must run on a tainted node, or nobody would lift the taint.
      tolerations: [{operator: Exists}]
      containers:
        - name: zfkube
          image: localhost/zeroflap:0.2.0
          args: [run, --taint=$(TAINT), --max-tainted=$(MAX_TAINTED)]
          env:
            - {name: TAINT, value: none}
            - {name: MAX_TAINTED, value: 1%}
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          resources:
            requests: {cpu: 5m, memory: 32Mi}
            limits: {memory: 128Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            runAsGroup: 65534
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: zeroflap, mountPath: /run/zeroflap, readOnly: true}
      volumes:
        - name: zeroflap
          hostPath: {path: /run/zeroflap, type: DirectoryOrCreate}
