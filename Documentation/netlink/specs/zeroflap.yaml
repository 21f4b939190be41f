# SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause)
---
name: zeroflap
protocol: genetlink
uapi-header: linux/zeroflap.h

doc: |
  Every link-down and link-up of a host's ports, with the evidence that the
  driver and the transceiver held at that moment, and each port's health as a
  daemon judges it. The family exists only in the initial network namespace, and
  covers the ports of all namespaces.

  The group link has all events. The group health, for schedulers, has the same
  link-down, link-up and port-ntf, no snapshot, and health-ntf.

definitions:
  -
    type: const
    name: max-pages
    value: 16
    doc: The most page attributes in one request.
  -
    type: const
    name: max-reason-len
    value: 255
  -
    type: const
    name: max-cause-len
    value: &max-cause-len 31
  -
    type: enum
    name: event-type
    doc: what an event reports
    value-start: 1
    entries:
      - name: link-down
        doc: The port lost its carrier, or was closed.
      - name: link-up
        doc: The port is open and has a carrier.
      - name: snapshot
        doc: What the driver and the transceiver said after a link-down.
      - name: port-add
        doc: The port is watched from now on.
      - name: port-change
        doc: The port was renamed, moved, opened or closed.
      - name: port-del
        doc: The port is gone.
  -
    type: enum
    name: timing
    doc: how a link event got its time
    value-start: 1
    entries:
      - name: edge
        doc: Stamped as the driver changed the carrier.
      - name: notice
        doc: Stamped when the stack's notice came, up to a second later.
      - name: counter
        doc: Inferred from the carrier counters; see count and since-ns.
  -
    type: enum
    name: operation
    doc: the only ways in which this family writes to a CMIS transceiver
    value-start: 1
    entries:
      - name: vdm-freeze
        doc: Freeze the VDM statistics, return their pages and release them.
      - name: snr-select
        doc: Make page 14h show the SNR.
      - name: firmware-info
        doc: CDB command 0100h.
      - name: monitor-features
        doc: CDB command 0042h.
      - name: histogram-start
        doc: CDB command 0230h, to clear and start the media-side histogram.
      - name: histogram-read
        doc: CDB command 0231h, for the media side.
      - name: credo-telemetry
        doc: |
          Credo's CDB command 8000h, which reads one media lane of either end.
          It is refused for a module with an OCP telemetry version of 2 or more.
  -
    type: enum
    name: health-state
    doc: whether a port is fit for work
    entries:
      - name: unknown
        doc: Nobody publishes the port's health, or the publisher cannot tell.
      - name: ok
        doc: Nothing is known against it.
      - name: warning
        doc: It works, but needs attention.
      - name: critical
        doc: Stop placing work here.

attribute-sets:
  -
    name: port
    attributes:
      - name: id
        type: u32
        doc: Stays through renames and moves, and is not reused in an epoch.
      - name: ifindex
        type: u32
        doc: In the port's own namespace.
      - name: ifname
        type: string
      - name: netns
        type: u32
        doc: Inode of the port's namespace; absent for the initial one.
      - name: bus-name
        type: string
        doc: Bus of the parent device, if there is one.
      - name: dev-name
        type: string
        doc: Address of the parent device on that bus.
      - name: number
        type: u32
        doc: Number of the port on its parent device (dev_port).
      - name: phys-name
        type: string
        doc: The driver's name for the port, such as p0 or p0s2.
      - name: admin-up
        type: flag
      - name: link
        type: flag
        doc: The port is open and has a carrier.
      - name: carrier-downs
        type: u32
        doc: The device's carrier counter, as far as events account for it.
      - name: carrier-ups
        type: u32
      - name: flavour
        type: u32
        doc: |
          From enum devlink_port_flavour; absent without a devlink port. It
          tells a representor from the port whose device it shares.
  -
    name: health
    doc: |
      What the publisher says of a port. The outage attributes are there while
      the link is down, and are of the whole outage, from its link-down.
    attributes:
      - name: state
        type: u32
        enum: health-state
      - name: reason
        type: string
        doc: For people; the wording may change.
        checks:
          max-len: max-reason-len
      - name: capacity-mbps
        type: u32
        doc: What the port carries now; 0 while it is down.
      - name: full-mbps
        type: u32
        doc: What it carries when it is whole.
      - name: unused
        type: flag
        doc: The port counts for nothing, such as one that was never up.
      - name: maintenance
        type: flag
        doc: Somebody is working on the link.
      - name: outage-cause
        type: string
        doc: The likeliest cause, such as dirty-connector.
        checks:
          max-len: *max-cause-len
      - name: outage-median-ms
        type: u32
      - name: outage-p95-ms
        type: u32
      - name: outage-chance-permille
        type: u32
        doc: The chance that the link is back within outage-timeout-ms.
        checks:
          max: 1000
      - name: outage-timeout-ms
        type: u32
        doc: How long a job can wait for the link.
  -
    name: publish
    attributes:
      - name: port-id
        type: u32
      - name: health
        type: nest
        nested-attributes: health
  -
    name: watch
    attributes:
      - name: ifindex
        type: u32
        checks:
          min: 1
  -
    name: page
    doc: A range within one half of a page of transceiver memory.
    attributes:
      - name: i2c-address
        type: u8
        checks:
          min: 80
          max: 81
      - name: bank
        type: u8
        checks:
          max: 31
      - name: number
        type: u8
      - name: offset
        type: u8
        doc: At least 128, unless the page number is 0.
      - name: length
        type: u8
        checks:
          min: 1
          max: 128
      - name: data
        type: binary
        doc: Always the whole range; a short read is the error EIO.
      - name: error
        type: u32
        doc: A positive errno, in place of data.
  -
    name: range
    subset-of: page
    attributes:
      - name: i2c-address
      - name: bank
      - name: number
      - name: offset
      - name: length
  -
    name: event
    attributes:
      - name: pad
        type: pad
      - name: type
        type: u32
        enum: event-type
      - name: epoch
        type: u64
        doc: Random at each load. Sequence numbers compare only within one.
      - name: seq
        type: u64
        doc: Counts the events of all ports, from 1.
      - name: lost
        type: u64
        doc: In a replay, how many events before this one were overwritten.
      - name: boot-ns
        type: u64
        doc: CLOCK_BOOTTIME.
      - name: port
        type: nest
        nested-attributes: port
        doc: The port as this event left it.
      - name: timing
        type: u32
        enum: timing
      - name: count
        type: u32
        doc: How many edges an inferred event stands for.
      - name: since-ns
        type: u64
        doc: The inferred edges came after this time.
      - name: down-ns
        type: u64
        doc: Length of the outage that a link-up ends, if known.
      - name: planned
        type: flag
        doc: The port was closed, opened or given a new MTU.
      - name: provisional
        type: flag
        doc: |
          The device's configuration lock was taken, so this link-down may be
          the driver's own doing. If so, ethtool's notice of the change is sent
          before this link-down's snapshot.
      - name: down-seq
        type: u64
        doc: The latest link-down before a snapshot.
      - name: ext-state
        type: u8
        doc: The driver's reason, from enum ethtool_link_ext_state.
      - name: ext-substate
        type: u8
      - name: link-down-events
        type: u64
        doc: The driver's count of physical drops.
      - name: page
        type: nest
        nested-attributes: page
        multi-attr: true
      - name: held-ns
        type: u64
        doc: How long taking the snapshot held rtnl.
      - name: health
        type: nest
        nested-attributes: health
      - name: detached
        type: flag
        doc: |
          The driver had taken the device out of service, as it does for a
          reset, so the snapshot could ask it nothing.
  -
    name: module
    attributes:
      - name: pad
        type: pad
      - name: port-id
        type: u32
      - name: range
        type: nest
        nested-attributes: range
        multi-attr: true
      - name: page
        type: nest
        nested-attributes: page
        multi-attr: true
      - name: held-ns
        type: u64
        doc: How long the request held rtnl.
      - name: custom
        type: flag
        doc: Snapshots read the ranges given, or nothing if there are none.
      - name: operation
        type: u32
        enum: operation
      - name: data-path
        type: u8
        doc: First host lane of the histogram's data path; 1 if absent.
        checks:
          min: 1
          max: 8
      - name: lane
        type: u8
        doc: The media lane whose telemetry is read; 1 if absent.
        checks:
          min: 1
          max: 16
      - name: remote
        type: flag
        doc: Read the telemetry of the transceiver at the far end.

operations:
  list:
    -
      name: port-get
      doc: Dump the watched ports and their health. Never waits for rtnl.
      attribute-set: event
      dump:
        reply:
          attributes: [boot-ns, port, health]
    -
      name: port-watch
      doc: |
        Watch a device of the initial namespace until it is unregistered.
        Ethernet devices that have a parent device are watched without asking.
      attribute-set: watch
      flags: [admin-perm]
      do:
        request:
          attributes: [ifindex]
    -
      name: log-get
      doc: Get the epoch and the latest sequence number.
      attribute-set: event
      do:
        reply:
          attributes: [epoch, seq]
    -
      name: event-get
      doc: Replay the kept events from a sequence number. Never waits for rtnl.
      attribute-set: event
      flags: [admin-perm]
      dump:
        request:
          attributes: [seq]
        reply:
          attributes:
            - type
            - epoch
            - seq
            - lost
            - boot-ns
            - port
            - timing
            - count
            - since-ns
            - down-ns
            - planned
            - provisional
            - down-seq
            - ext-state
            - ext-substate
            - link-down-events
            - page
            - held-ns
            - detached
    - name: link-down
      doc: Notification of a link-down event.
      notify: event-get
      mcgrp: link
    - name: link-up
      doc: Notification of a link-up event.
      notify: event-get
      mcgrp: link
    - name: snapshot
      doc: |
        Notification of a snapshot, at once and 250 ms after a link-down that
        was not planned. A virtual function or a representor has none, unless
        snapshot-set has made a custom choice for it.
      notify: event-get
      mcgrp: link
    - name: port-ntf
      doc: Notification of a port-add, port-change or port-del event.
      notify: event-get
      mcgrp: link
    -
      name: page-get
      doc: |
        Read transceiver memory, releasing the locks after each range. The reply
        answers the first ranges in order: at least one, and no more once a read
        has failed or 100 ms have passed. Ask again for the rest.
      attribute-set: module
      flags: [admin-perm]
      do:
        request:
          attributes: [port-id, range]
        reply: &pages
          attributes: [page, held-ns]
    -
      name: snapshot-set
      doc: |
        Choose what a port's snapshots read. Without custom, that is the lower
        page and, on a paged CMIS transceiver, page 11h and its advertisements.
      attribute-set: module
      flags: [admin-perm]
      do:
        request:
          attributes: [port-id, custom, range]
    -
      name: module-act
      doc: |
        Run one operation, within about 6 seconds. EOPNOTSUPP if the driver
        cannot write or the transceiver does not advertise it; EBUSY during a
        firmware flash. A CDB command returns its status byte and its reply.
      attribute-set: module
      flags: [admin-perm]
      do:
        request:
          attributes: [port-id, operation, data-path, lane, remote]
        reply: *pages
    -
      name: health-set
      doc: |
        Replace a port's health, until the sending socket is closed: then it is
        unknown. EBUSY while another socket publishes for the port. Never waits
        for rtnl.
      attribute-set: publish
      flags: [admin-perm]
      do:
        request:
          attributes: [port-id, health]
    - name: health-ntf
      doc: |
        Notification that a port's health has changed. It has no sequence number
        and is not replayed; after an overrun, dump port-get.
      notify: port-get
      mcgrp: health

mcast-groups:
  list:
    -
      name: link
      flags: [admin-perm]
    -
      name: health
      flags: [admin-perm]
