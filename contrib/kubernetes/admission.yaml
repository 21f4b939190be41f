# SPDX-License-Identifier: GPL-2.0-or-later
# RBAC cannot say "only its own node", or "only its own taint". This does, from Kubernetes 1.30.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: zfkube}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [nodes, nodes/status], operations: [UPDATE]}
      - apiGroups: [resource.k8s.io]
        apiVersions: ["*"]
        resources: [devicetaintrules]
        operations: [CREATE, DELETE]
  matchConditions:
    - name: the-agent
      expression: request.userInfo.username == 'system:serviceaccount:zeroflap:zfkube'
  variables:
    - {name: isNode, expression: request.resource.resource == 'nodes'}
    - {name: subject, expression: "object != null ? object : oldObject"}
    - name: node
      expression: >-
        variables.isNode ? variables.subject.metadata.name
          : variables.subject.spec.deviceSelector.pool
    # Before and after, what the agent must leave as it is.
    - name: rest
      expression: >-
        [oldObject, object].map(n, [
          dyn(n.metadata.?labels.orValue({})),
          dyn(n.metadata.?annotations.orValue({})),
          dyn(n.spec.?unschedulable.orValue(false)),
          dyn(n.spec.?taints.orValue([]).filter(t,
            t.key != 'zeroflap.io/link-critical' || t.effect != 'NoSchedule')),
          dyn(n.status.?allocatable.orValue({})),
          dyn(n.status.?conditions.orValue([]).filter(c, c.type != 'NetworkLinkCritical'))])
  validations:
    # The token of a pod names its node. One that an administrator has made may not.
    - message: zfkube may change only its own node
      expression: >-
        request.userInfo.?extra[?'authentication.kubernetes.io/node-name']
          .orValue([variables.node]) == [variables.node]
    - message: zfkube may change only its own taint and condition
      expression: >-
        variables.isNode ? variables.rest[0] == variables.rest[1]
          : variables.subject.spec.taint.key == 'zeroflap.io/link-critical'
            && variables.subject.spec.taint.effect == 'NoSchedule'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: zfkube}
spec: {policyName: zfkube, validationActions: [Deny]}
