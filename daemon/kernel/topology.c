// SPDX-License-Identifier: GPL-2.0-or-later
#include "kernel/topology.h"

#include <linux/rtnetlink.h>
#include <netlink/route/addr.h>
#include <netlink/route/route.h>

#include "base/json.h"
#include "base/text.h"

/* A dump is interrupted by any change to what it lists. */
#define DUMP_TRIES 5
#define MAX_DESCRIBED 1024

DEFINE_CLEANUP(struct nl_cache *, nl_cache_free)

static void on_link(const struct nlmsghdr *message, void *context)
{
	struct topology *topology = context;
	struct host_link link = {};
	char kind[16];

	if (!rtnl_parse_link(message, &link.info))
		return;

	struct attributes attributes = attributes_of_message(message, sizeof(struct ifinfomsg));
	const struct nlattr *mac = attributes.of[IFLA_ADDRESS];

	link.master = attribute_number(attributes.of[IFLA_MASTER], 0);
	if (!attributes.of[IFLA_LINK_NETNSID])
		link.lower = attribute_number(attributes.of[IFLA_LINK], 0);
	ATTRIBUTE_STRING(kind, attributes_of_nest(attributes.of[IFLA_LINKINFO]).of[IFLA_INFO_KIND]);
	link.is_bond = text_equal(kind, "bond");
	for (int i = 0; mac && mnl_attr_get_payload_len(mac) == 6 && i < 6; i++)
		TEXT_APPEND(link.mac, "%s%02x", i ? ":" : "",
			    ((const uint8_t *)mnl_attr_get_payload(mac))[i]);
	ARRAY_ADD(*topology, link);
}

int topology_read(struct kernel *kernel, struct topology *topology)
{
	int r = -EINTR;

	for (int tries = 0; r == -EINTR && tries < DUMP_TRIES; tries++) {
		topology->count = 0;
		r = rtnl_visit_links(kernel, on_link, topology);
	}
	return r;
}

struct host_link *topology_find(const struct topology *topology, uint32_t ifindex)
{
	ARRAY_EACH(each, *topology)
		if (each->info.ifindex == ifindex)
			return each;
	return NULL;
}

struct host_link *topology_find_name(const struct topology *topology, const char *name)
{
	ARRAY_EACH(each, *topology)
		if (text_equal(each->info.name, name))
			return each;
	return NULL;
}

void topology_mark(struct topology *topology, struct host_link *link)
{
	if (!link || link->marked)
		return;
	link->marked = true;
	topology_mark(topology, topology_find(topology, link->lower));
	ARRAY_EACH(each, *topology)
		if (each->master == link->info.ifindex)
			topology_mark(topology, each);
}

static void take_hop(struct topology *topology, uint32_t ifindex, bool is_default)
{
	struct host_link *link = topology_find(topology, ifindex);

	if (link)
		link->routed = true;
	if (is_default)
		topology_mark(topology, link);
}

static bool is_link_local(const struct nlattr *destination)
{
	return destination && mnl_attr_get_payload_len(destination) == sizeof(struct in6_addr) &&
	       IN6_IS_ADDR_LINKLOCAL(mnl_attr_get_payload(destination));
}

/* Hosts with several rails give each its own table with a default route. Those do not count, or no
 * rail could ever be isolated. Each address shows as a local route. */
static void on_route(const struct nlmsghdr *message, void *context)
{
	const struct rtmsg *route = mnl_nlmsg_get_payload(message);

	if (mnl_nlmsg_get_payload_len(message) < sizeof(*route) ||
	    (route->rtm_type != RTN_UNICAST && route->rtm_type != RTN_LOCAL))
		return;

	struct attributes attributes = attributes_of_message(message, sizeof(*route));
	const struct nlattr *hops = attributes.of[RTA_MULTIPATH];
	bool is_default = !route->rtm_dst_len && route->rtm_table == RT_TABLE_MAIN;
	int left = hops ? mnl_attr_get_payload_len(hops) : 0;

	if (is_link_local(attributes.of[RTA_DST]))
		return;
	take_hop(context, attribute_number(attributes.of[RTA_OIF], 0), is_default);
	for (struct rtnexthop *hop = hops ? mnl_attr_get_payload(hops) : NULL;
	     left >= (int)sizeof(*hop) && RTNH_OK(hop, left);
	     left -= RTNH_ALIGN(hop->rtnh_len), hop = RTNH_NEXT(hop))
		take_hop(context, hop->rtnh_ifindex, is_default);
}

/* Streamed, since a host that speaks BGP can have more routes than are worth holding. */
static int read_routes(struct kernel *kernel, uint8_t family, struct topology *topology)
{
	int r = -EINTR;

	for (int tries = 0; r == -EINTR && tries < DUMP_TRIES; tries++) {
		struct rtmsg *header = mnl_nlmsg_put_extra_header(
			netlink_begin(kernel->route, RTM_GETROUTE, NLM_F_DUMP), sizeof(*header));

		header->rtm_family = family;
		r = netlink_talk(kernel->route, on_route, topology);
	}
	return r;
}

int topology_read_routes(struct kernel *kernel, struct topology *topology)
{
	int r = read_routes(kernel, AF_INET, topology) ?: read_routes(kernel, AF_INET6, topology);

	ARRAY_EACH(each, *topology) {
		each->default_route = each->marked;
		each->marked = false;
	}
	return r;
}

static json_t *address_text(struct nl_addr *address)
{
	char text[INET6_ADDRSTRLEN + 8];

	return address ? json_from_format("%s", nl_addr2str(address, text, sizeof(text))) : NULL;
}

static void add_route(struct rtnl_route *route, uint32_t ifindex, json_t *routes)
{
	struct nl_addr *destination = rtnl_route_get_dst(route);

	for (int i = 0; i < rtnl_route_get_nnexthops(route); i++) {
		struct rtnl_nexthop *hop = rtnl_route_nexthop_n(route, i);

		if ((uint32_t)rtnl_route_nh_get_ifindex(hop) != ifindex ||
		    rtnl_route_get_protocol(route) == RTPROT_KERNEL ||
		    rtnl_route_get_type(route) != RTN_UNICAST ||
		    json_array_size(routes) == MAX_DESCRIBED)
			continue;

		json_t *entry = must(json_object());

		if (nl_addr_get_prefixlen(destination))
			json_put(entry, "to", address_text(destination));
		else
			json_put_text(entry, "to",
				      rtnl_route_get_family(route) == AF_INET ? "0.0.0.0/0"
									      : "::/0");
		json_put(entry, "via", address_text(rtnl_route_nh_get_gateway(hop)));
		json_put(entry, "src", address_text(rtnl_route_get_pref_src(route)));
		json_put_integer(entry, "table", rtnl_route_get_table(route));
		json_put_integer(entry, "metric", rtnl_route_get_priority(route));
		json_array_append_new(routes, entry);
	}
}

int topology_describe_routing(struct kernel *kernel, uint32_t ifindex, json_t *object)
{
	CLEANUP(nl_cache_free) struct nl_cache *address_cache = NULL;
	CLEANUP(nl_cache_free) struct nl_cache *route_cache = NULL;

	if (rtnl_addr_alloc_cache(kernel->libnl, &address_cache) < 0 ||
	    rtnl_route_alloc_cache(kernel->libnl, AF_UNSPEC, 0, &route_cache) < 0)
		return -EIO;

	json_t *addresses = must(json_array()), *routes = must(json_array());

	for (struct nl_object *item = nl_cache_get_first(address_cache);
	     item && json_array_size(addresses) < MAX_DESCRIBED; item = nl_cache_get_next(item)) {
		struct rtnl_addr *address = (struct rtnl_addr *)item;

		if ((uint32_t)rtnl_addr_get_ifindex(address) == ifindex &&
		    rtnl_addr_get_scope(address) != RT_SCOPE_LINK)
			json_array_append_new(addresses,
					      address_text(rtnl_addr_get_local(address)));
	}
	for (struct nl_object *item = nl_cache_get_first(route_cache); item;
	     item = nl_cache_get_next(item))
		add_route((struct rtnl_route *)item, ifindex, routes);
	json_put(object, "addresses", addresses);
	json_put(object, "routes", routes);
	return 0;
}
