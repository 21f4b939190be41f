// SPDX-License-Identifier: GPL-2.0-only
/* A port's health is userspace's judgement. It is only kept and passed on here, and forgotten when
 * its publisher goes away, so that silence is never taken for health.
 */
#include <linux/netlink.h>
#include <linux/notifier.h>

#include "netlink_gen.h"
#include "zeroflap.h"

#define TEXTS	(BIT(ZEROFLAP_A_HEALTH_REASON) | BIT(ZEROFLAP_A_HEALTH_OUTAGE_CAUSE))
#define FLAGS	(BIT(ZEROFLAP_A_HEALTH_UNUSED) | BIT(ZEROFLAP_A_HEALTH_MAINTENANCE))

int zeroflap_health_parse(const struct nlattr *nest, struct zeroflap_health *health,
			  struct netlink_ext_ack *extack)
{
	struct nlattr *tb[ZEROFLAP_A_HEALTH_MAX + 1];
	int type, err;

	err = nla_parse_nested(tb, ZEROFLAP_A_HEALTH_MAX, nest, zeroflap_health_nl_policy, extack);
	if (err)
		return err;
	if (NL_REQ_ATTR_CHECK(extack, nest, tb, ZEROFLAP_A_HEALTH_STATE))
		return -EINVAL;

	memset(health, 0, sizeof(*health));
	for (type = 1; type <= ZEROFLAP_A_HEALTH_MAX; type++) {
		if (!tb[type])
			continue;
		if (type == ZEROFLAP_A_HEALTH_REASON)
			nla_strscpy(health->reason, tb[type], sizeof(health->reason));
		else if (type == ZEROFLAP_A_HEALTH_OUTAGE_CAUSE)
			nla_strscpy(health->cause, tb[type], sizeof(health->cause));
		else if (!(BIT(type) & FLAGS))
			health->numbers[type] = nla_get_u32(tb[type]);
		/* The state is always sent, so an unknown one equals none. */
		if (type != ZEROFLAP_A_HEALTH_STATE)
			health->present |= BIT(type);
	}
	return 0;
}

static int put_one(struct sk_buff *skb, const struct zeroflap_health *health, int type)
{
	if (BIT(type) & TEXTS)
		return nla_put_string(skb, type, type == ZEROFLAP_A_HEALTH_REASON ? health->reason :
										    health->cause);
	if (BIT(type) & FLAGS)
		return nla_put_flag(skb, type);
	return nla_put_u32(skb, type, health->numbers[type]);
}

int zeroflap_health_put(struct sk_buff *skb, const struct zeroflap_health *health)
{
	struct nlattr *nest = nla_nest_start(skb, ZEROFLAP_A_EVENT_HEALTH);
	u32 present = health->present | BIT(ZEROFLAP_A_HEALTH_STATE);
	int type;

	if (!nest)
		return -EMSGSIZE;
	for (type = 1; type <= ZEROFLAP_A_HEALTH_MAX; type++)
		if ((present & BIT(type)) && put_one(skb, health, type))
			return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

size_t zeroflap_health_size(void)
{
	return nla_total_size(0) +					/* nest */
	       ZEROFLAP_A_HEALTH_MAX * nla_total_size(sizeof(u32)) +	/* numbers and flags */
	       nla_total_size(ZEROFLAP_MAX_REASON_LEN + 1) +
	       nla_total_size(ZEROFLAP_MAX_CAUSE_LEN + 1);
}

/* Only a change is announced, so a publisher may repeat itself freely. */
static void replace(struct zeroflap_port *port, const struct zeroflap_health *health, u32 publisher)
{
	lockdep_assert_held(&zeroflap_lock);

	port->publisher = publisher;
	if (!memcmp(&port->health, health, sizeof(*health)))
		return;
	port->health = *health;
	zeroflap_message_announce_health(port);
}

int zeroflap_health_set(struct zeroflap_port *port, const struct zeroflap_health *health,
			u32 publisher)
{
	int err = 0;

	mutex_lock(&zeroflap_lock);
	if (port->gone)
		err = -ENODEV;
	else if (port->publisher && port->publisher != publisher)
		err = -EBUSY;
	else
		replace(port, health, publisher);
	mutex_unlock(&zeroflap_lock);
	return err;
}

static int on_netlink_event(struct notifier_block *block, unsigned long event, void *info)
{
	static const struct zeroflap_health unknown;
	const struct netlink_notify *socket = info;
	struct zeroflap_port *port;
	unsigned long id;

	if (event != NETLINK_URELEASE || socket->protocol != NETLINK_GENERIC ||
	    !net_eq(socket->net, &init_net))
		return NOTIFY_DONE;

	mutex_lock(&zeroflap_lock);
	for (id = 0; (port = zeroflap_port_next(&id)); id++)
		if (port->publisher == socket->portid)
			replace(port, &unknown, 0);
	mutex_unlock(&zeroflap_lock);
	return NOTIFY_DONE;
}

static struct notifier_block netlink_notifier = {
	.notifier_call = on_netlink_event,
};

int zeroflap_health_init(void)
{
	return netlink_register_notifier(&netlink_notifier);
}

void zeroflap_health_exit(void)
{
	netlink_unregister_notifier(&netlink_notifier);
}
