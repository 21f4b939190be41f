/* SPDX-License-Identifier: GPL-2.0-only */
/* Lock order: operation_lock, rtnl, the device's instance lock, zeroflap_lock, ring_lock.
 * Nobody waits for rtnl under zeroflap_lock, so a slow driver never delays an event.
 */
#ifndef _ZEROFLAP_H
#define _ZEROFLAP_H

#include <linux/ethtool.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/netdevice.h>
#include <linux/workqueue.h>

#include "edge.h"

#define ZEROFLAP_HALF_PAGE	128
#define ZEROFLAP_I2C_MAIN	0x50
#define ZEROFLAP_I2C_MONITORS	0x51
#define ZEROFLAP_NAME_LEN	64
#define ZEROFLAP_LOG_EVENTS	8192	/* a power of two */

struct zeroflap_range {
	u8 i2c_address;
	u8 bank;
	u8 page;
	u8 offset;
	u8 length;
};

struct zeroflap_plan {
	unsigned int count;
	struct zeroflap_range ranges[ZEROFLAP_MAX_PAGES];
};

struct zeroflap_page {
	struct zeroflap_range range;
	int err;
	u8 data[ZEROFLAP_HALF_PAGE];
};

/* The outcome of a series of driver calls. */
struct zeroflap_capture {
	u64 held_ns;
	u64 down_seq;
	u64 link_down_events;
	bool detached;
	bool has_reason;
	u8 ext_state;
	u8 ext_substate;
	unsigned int count;
	struct zeroflap_page pages[];
};

/* The part of a port's identity that changes. */
struct zeroflap_place {
	char ifname[IFNAMSIZ];
	u32 ifindex;
	u32 netns;
};

/* As it was published. All zero is unknown. */
struct zeroflap_health {
	u32 present;	/* a bit for each ZEROFLAP_A_HEALTH_* */
	u32 numbers[ZEROFLAP_A_HEALTH_MAX + 1];
	char reason[ZEROFLAP_MAX_REASON_LEN + 1];
	char cause[ZEROFLAP_MAX_CAUSE_LEN + 1];
};

struct zeroflap_order {
	enum zeroflap_operation operation;
	u8 data_path;
	u8 lane;
	bool remote;
};

struct zeroflap_port {
	struct kref ref;
	u32 id;
	u32 number;
	char bus_name[IFNAMSIZ];
	char dev_name[ZEROFLAP_NAME_LEN];
	char phys_name[IFNAMSIZ];
	int flavour;			/* of its devlink port; negative without one */
	bool has_cage;

	/* Written under rtnl. The probe only compares these pointers. */
	struct net_device *dev;		/* NULL once unregistered */
	struct task_struct *resizer;
	struct hlist_node by_dev;

	raw_spinlock_t ring_lock;	/* guards ring, in any context */
	struct zeroflap_ring ring;

	/* Under zeroflap_lock. */
	struct zeroflap_place place;
	struct zeroflap_link link;
	struct zeroflap_plan plan;
	bool custom_plan;
	bool gone;
	bool snapshot_again;
	u64 down_seq;
	unsigned long next_snapshot;	/* jiffies */
	struct zeroflap_health health;
	u32 publisher;			/* its netlink port id; 0 if there is none */

	struct mutex operation_lock;	/* one operation of several steps at a time */
	struct work_struct edge_work;
	struct delayed_work notice_work;
	struct delayed_work snapshot_work;
	struct rcu_work release_work;
};

struct zeroflap_event {
	enum zeroflap_event_type type;
	u64 seq;
	struct zeroflap_port *port;
	struct zeroflap_place place;
	bool running;
	struct zeroflap_edge edge;	/* other events use only the time, state and counters */
	struct zeroflap_capture *capture;
};

/* Guards the event log, the set of ports and what was announced about them. */
extern struct mutex zeroflap_lock;
extern u64 zeroflap_epoch;
extern struct workqueue_struct *zeroflap_announce_wq;	/* never takes rtnl */
extern struct workqueue_struct *zeroflap_driver_wq;

/* port.c */
int zeroflap_port_init(void);
void zeroflap_port_exit(void);
int zeroflap_port_watch(u32 ifindex);
struct zeroflap_port *zeroflap_port_get(u32 id);
struct zeroflap_port *zeroflap_port_next(unsigned long *id);
void zeroflap_port_put(struct zeroflap_port *port);
void zeroflap_port_carrier_changed(struct net_device *dev);

/* trace.c */
int zeroflap_probe_init(void);
void zeroflap_probe_exit(void);

/* event.c */
int zeroflap_event_init(void);
void zeroflap_event_exit(void);
u64 zeroflap_event_link(struct zeroflap_port *port, const struct zeroflap_edge *edge);
void zeroflap_event_port(struct zeroflap_port *port, enum zeroflap_event_type type,
			 struct zeroflap_capture *capture);
struct zeroflap_event zeroflap_event_describe(struct zeroflap_port *port);
const struct zeroflap_event *zeroflap_event_from(u64 seq);
u64 zeroflap_event_latest(void);

/* health.c */
int zeroflap_health_init(void);
void zeroflap_health_exit(void);
int zeroflap_health_parse(const struct nlattr *nest, struct zeroflap_health *health,
			  struct netlink_ext_ack *extack);
int zeroflap_health_put(struct sk_buff *skb, const struct zeroflap_health *health);
size_t zeroflap_health_size(void);
int zeroflap_health_set(struct zeroflap_port *port, const struct zeroflap_health *health,
			u32 publisher);

/* message.c */
int zeroflap_message_state(struct sk_buff *skb, struct zeroflap_port *port);
int zeroflap_message_event(struct sk_buff *skb, const struct zeroflap_event *event);
int zeroflap_message_pages(struct sk_buff *skb, int type, const struct zeroflap_capture *capture);
size_t zeroflap_message_size(const struct zeroflap_capture *capture);
void zeroflap_message_announce(const struct zeroflap_event *event);
void zeroflap_message_announce_health(struct zeroflap_port *port);

/* driver.c */
bool zeroflap_range_valid(const struct zeroflap_range *range);
bool zeroflap_is_paged_cmis(const u8 *lower);
struct zeroflap_capture *zeroflap_capture_alloc(unsigned int pages);
bool zeroflap_driver_config_locked(struct net_device *dev);
int zeroflap_driver_reason(struct zeroflap_port *port, struct zeroflap_capture *capture);
int zeroflap_driver_read(struct zeroflap_port *port, const struct zeroflap_range *range, u8 *data,
			 u64 *held_ns);
int zeroflap_driver_write(struct zeroflap_port *port, const struct zeroflap_range *range, u8 *data,
			  u64 *held_ns);
int zeroflap_driver_capture(struct zeroflap_port *port, const struct zeroflap_range *range,
			    struct zeroflap_capture *capture);

/* snapshot.c */
void zeroflap_snapshot_schedule(struct zeroflap_port *port, u64 down_seq);
void zeroflap_snapshot_work(struct work_struct *work);

/* operation.c */
int zeroflap_operation_run(struct zeroflap_port *port, const struct zeroflap_order *order,
			   struct zeroflap_capture *capture);

#endif /* _ZEROFLAP_H */
