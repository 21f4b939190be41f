// SPDX-License-Identifier: GPL-2.0-or-later
#include "kernel/rdma_domains.h"

#include <rdma/rdma_netlink.h>

#include "base/text.h"
#include "kernel/queue_pairs.h"

#define MAX_DOMAINS 16384

/* The command that lists a kind of resource, and the nests of its answer. */
struct resource {
	int command, table, entry;
};

static const struct resource
	summaries = { RDMA_NLDEV_CMD_RES_GET, RDMA_NLDEV_ATTR_RES_SUMMARY,
		      RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY },
	protection_domains = { RDMA_NLDEV_CMD_RES_PD_GET, RDMA_NLDEV_ATTR_RES_PD,
			       RDMA_NLDEV_ATTR_RES_PD_ENTRY },
	queue_pairs = { RDMA_NLDEV_CMD_RES_QP_GET, RDMA_NLDEV_ATTR_RES_QP,
			RDMA_NLDEV_ATTR_RES_QP_ENTRY },
	/* RES_CTX_GET, RES_CTX and RES_CTX_ENTRY, which the headers of Linux 5.10 lack. */
	contexts = { 22, 86, 87 };

struct listing {
	const struct resource *resource;
	void (*take)(struct listing *listing, const struct attributes *entry);
	struct rdma_domain about; /* the device at hand, or the domain whose thread is sought */
	rdma_domain_list *found;
};

static void on_entry(const struct nlattr *nest, void *context)
{
	struct attributes entry = attributes_of_nest(nest);
	struct listing *listing = context;

	listing->take(listing, &entry);
}

static void on_message(const struct nlmsghdr *message, void *context)
{
	struct attributes attributes = attributes_of_message(message, 0);
	struct listing *listing = context;
	const struct nlattr *table = attributes.of[listing->resource->table];

	ATTRIBUTE_STRING(listing->about.device, attributes.of[RDMA_NLDEV_ATTR_DEV_NAME]);
	listing->about.device_index = attribute_number(attributes.of[RDMA_NLDEV_ATTR_DEV_INDEX], 0);
	if (table)
		attributes_visit(PAYLOAD_OF_NEST(table), listing->resource->entry, on_entry,
				 listing);
}

static int list(struct netlink *netlink, struct listing *listing)
{
	struct nlmsghdr *request = rdma_begin_dump(netlink, listing->resource->command);

	if (listing->resource != &summaries)
		mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, listing->about.device_index);
	return netlink_talk(netlink, on_message, listing);
}

static pid_t thread_of(const struct attributes *entry)
{
	return (pid_t)(attribute_number(entry->of[RDMA_NLDEV_ATTR_RES_PID], 0) & INT32_MAX);
}

static int64_t number_at(const struct attributes *entry, int attribute)
{
	return entry->of[attribute] ? (uint32_t)attribute_number(entry->of[attribute], 0)
				    : INT64_C(-1);
}

static void take_open_device(struct listing *listing, const struct attributes *entry)
{
	char name[8];

	ATTRIBUTE_STRING(name, entry->of[RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME]);
	if (text_equal(name, "ctx") &&
	    attribute_number(entry->of[RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR], 0))
		ARRAY_ADD(*listing->found, listing->about);
}

static void take_domain(struct listing *listing, const struct attributes *entry)
{
	if (entry->of[RDMA_NLDEV_ATTR_RES_KERN_NAME] || listing->found->count >= MAX_DOMAINS)
		return;

	struct rdma_domain *domain = ARRAY_ADD(*listing->found, listing->about);

	domain->number = attribute_number(entry->of[RDMA_NLDEV_ATTR_RES_PDN], 0);
	domain->context = number_at(entry, RDMA_NLDEV_ATTR_RES_CTXN);
	domain->thread = thread_of(entry);
}

int rdma_domains_list(rdma_domain_list *domains)
{
	CLEANUP(netlink_free) struct netlink *netlink = rdma_netlink_open();
	rdma_domain_list devices = {};
	int r = netlink ? list(netlink,
			       &(struct listing){ &summaries, take_open_device, .found = &devices })
			: 0;

	ARRAY_EACH(device, devices)
		r = r
			    ?: list(netlink, &(struct listing){ &protection_domains, take_domain,
								*device, domains });
	free(devices.items);
	return r;
}

static void take_context(struct listing *listing, const struct attributes *entry)
{
	if (number_at(entry, RDMA_NLDEV_ATTR_RES_CTXN) == listing->about.context)
		listing->about.thread = thread_of(entry);
}

static void take_queue_pair(struct listing *listing, const struct attributes *entry)
{
	if (number_at(entry, RDMA_NLDEV_ATTR_RES_PDN) == listing->about.number)
		listing->about.thread = listing->about.thread ?: thread_of(entry);
}

pid_t rdma_domain_other_thread(const struct rdma_domain *domain)
{
	CLEANUP(netlink_free) struct netlink *netlink = rdma_netlink_open();
	struct listing opener = { &contexts, take_context, .about = *domain };
	struct listing connector = { &queue_pairs, take_queue_pair, .about = *domain };

	if (netlink && (list(netlink, &opener) < 0 || !opener.about.thread))
		(void)list(netlink, &connector);
	return opener.about.thread ?: connector.about.thread;
}
