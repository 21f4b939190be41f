# SPDX-License-Identifier: GPL-2.0-or-later
# Values for NVSentinel's Helm chart, which make a health event of the agent's node condition.
# Helm replaces a list as a whole, so add this policy to those that you have.
global:
  kubernetesObjectMonitor:
    enabled: true
kubernetes-object-monitor:
  policies:
    - name: network-link-critical
      enabled: true
      resource: {group: "", version: v1, kind: Node}
      predicate:
        # A restart of the daemon or the agent is not a recovery.
        expression: >-
          resource.status.conditions.exists(c, c.type == 'NetworkLinkCritical'
            && (c.status == 'True' || c.reason == 'UnknownAfterCritical'))
      healthEvent:
        componentClass: NIC
        isFatal: true
        message: A network link is critical; "zfctl why" on the node names the part to fix
        # A reboot does not clean a connector.
        recommendedAction: CONTACT_SUPPORT
        errorCode: [NETWORK_LINK_CRITICAL]
