// SPDX-License-Identifier: GPL-2.0-or-later
/* Which captures are of one port, and which of those are of one moment. To take two ports for one
 * could hide the worse of them, so any doubt keeps them apart. */
#include "capture/host.h"

#include "base/text.h"

#define MOST_CAPTURES 32

static bool differ(const char *a, const char *b)
{
	return a && b && *a && *b && !text_equal(a, b);
}

static bool agree(const char *a, const char *b)
{
	return a && *a && text_equal(a, b);
}

/* Some NICs have two ports at one address. */
static bool names_agree(const struct port_names *a, const struct port_names *b)
{
	return agree(a->netdev, b->netdev) || agree(a->rdma, b->rdma) ||
	       (agree(a->address, b->address) && !differ(a->netdev, b->netdev) &&
		!differ(a->rdma, b->rdma));
}

static const char *optic_text(const struct capture *capture, const char *key)
{
	return json_get_text(capture->module, key);
}

static bool is_unlike(const struct capture *a, const struct capture *b)
{
	return differ(a->identity, b->identity) ||
	       differ(optic_text(a, "serial"), optic_text(b, "serial")) ||
	       differ(optic_text(a, "part"), optic_text(b, "part"));
}

/* Whether the two have counters in common, and none of them is lower in the second. */
static bool counts_on(const struct capture *first, const struct capture *second)
{
	bool any = false;

	for (int metric = 0; metric < METRIC_COUNT; metric++)
		for (unsigned i = 0; metric_is_counter(metric) && i < first->reading.length[metric];
		     i++) {
			double growth = reading_get(&second->reading, metric, i) -
					reading_get(&first->reading, metric, i);

			if (growth < 0)
				return false;
			any |= growth >= 0;
		}
	return any && !(first->counted_s.known && second->counted_s.known &&
			second->counted_s.value <= first->counted_s.value);
}

static bool is_before(const struct capture *a, const struct capture *b)
{
	if (a->taken_at.known && b->taken_at.known)
		return a->taken_at.value < b->taken_at.value;
	return a->counted_s.known && b->counted_s.known && counts_on(a, b);
}

/* For two that no name shows to be of one port. */
static bool is_second_look(const struct capture *first, const struct capture *second)
{
	if (is_unlike(first, second))
		return false;
	if (agree(first->identity, second->identity))
		return true;
	return (counts_on(first, second) || is_before(second, first)) &&
	       first->link == second->link && first->speed_mbps == second->speed_mbps;
}

/* As "mlxlink -m" and then "mlxlink -c". */
static bool is_other_half(const struct capture *first, const struct capture *second)
{
	return first->tools == second->tools && first->link == LINK_UP && second->link == LINK_UP &&
	       first->speed_mbps == second->speed_mbps && !capture_overlaps(first, second) &&
	       !reading_is_empty(&first->reading) && !reading_is_empty(&second->reading);
}

/* A tool that speaks again does so at another moment. */
static bool is_another_moment(const struct capture *last, const struct capture *capture)
{
	if (last->taken_at.known && capture->taken_at.known &&
	    llabs(last->taken_at.value - capture->taken_at.value) > 5 * MINUTE)
		return true;
	if (!(last->tools & capture->tools))
		return false;
	if (last->taken_at.known && capture->taken_at.known)
		return last->taken_at.value != capture->taken_at.value ||
		       (last->tools == capture->tools && capture_overlaps(last, capture));
	return capture_overlaps(last, capture) || is_unlike(last, capture) ||
	       (last->speed_mbps && capture->speed_mbps && last->speed_mbps != capture->speed_mbps);
}

static void port_add(struct captured_port *port, struct capture *capture)
{
	struct capture **last = ARRAY_LAST(port->captures);

	names_fill(&port->names, &capture->names);
	if (last && !is_another_moment(*last, capture)) {
		struct capture *other = capture;

		if (capture_tool(capture) < capture_tool(*last)) {
			other = *last;
			*last = capture;
		}
		capture_fill(*last, other);
		capture_free(other);
		return;
	}
	/* Counters only add up, so the first and the latest have all that happened between. */
	if (port->captures.count == MOST_CAPTURES) {
		capture_warn(capture, "only the first and the latest %d captures are judged",
			     MOST_CAPTURES - 1);
		capture_free(port->captures.items[1]);
		ARRAY_REMOVE(port->captures, port->captures.items + 1);
	}
	ARRAY_ADD(port->captures, capture);
}

static void port_free(struct captured_port *port)
{
	ARRAY_EACH(capture, port->captures)
		capture_free(*capture);
	free(port->captures.items);
	free(port->events.items);
	free(port);
}

static struct captured_port *port_new(struct captured_host *host, bool is_namesake)
{
	if (host->ports.count == HOST_MAX_PORTS) {
		host->has_too_many = true;
		return NULL;
	}

	struct captured_port *port = must_calloc(1, sizeof(*port));

	port->is_namesake = is_namesake;
	return *ARRAY_ADD(host->ports, port);
}

/* The latest port of those names. Two that turn out to be one under different names are joined. */
static struct captured_port *find_named(struct captured_host *host, const struct port_names *names)
{
	struct captured_port *found = NULL;

	for (size_t i = host->ports.count; i--;) {
		struct captured_port *port = host->ports.items[i];

		if (!names_agree(&port->names, names))
			continue;
		if (!found) {
			found = port;
		} else if (!found->is_namesake &&
			   !differ(found->names.netdev, port->names.netdev) &&
			   !differ(found->names.rdma, port->names.rdma)) {
			names_fill(&found->names, &port->names);
			ARRAY_EACH(capture, port->captures)
				port_add(found, TAKE(*capture));
			ARRAY_EACH(event, port->events)
				ARRAY_ADD(found->events, *event);
			ARRAY_REMOVE(host->ports, host->ports.items + i);
			port_free(port);
		}
	}
	return found;
}

static struct captured_port *find_unnamed(struct captured_host *host, struct capture *capture,
					  uint32_t file)
{
	for (size_t i = host->ports.count; i--;) {
		struct captured_port *port = host->ports.items[i];
		const struct capture *last = port->captures.items[port->captures.count - 1];

		if (!names_are_empty(&port->names) || last->tools != capture->tools)
			continue;
		if (i == host->ports.count - 1 && port->file == file &&
		    is_other_half(last, capture))
			return port;
		if (agree(last->identity, capture->identity))
			return port;
		/* One file may be a loop over ports, whose counters rise from one to the next. */
		if ((port->file != file ||
		     agree(optic_text(last, "serial"), optic_text(capture, "serial"))) &&
		    is_second_look(last, capture)) {
			capture_warn(capture,
				     "its captures name no port, and are taken to be of one "
				     "because their counters go on from each other");
			return port;
		}
	}
	return NULL;
}

/* Two hosts have the same names for their ports, and files need not say whose they are. */
static bool is_of_another_host(const struct captured_host *host, const struct captured_port *port,
			       const struct capture *capture, uint32_t file)
{
	const struct capture *last = port->captures.count ? *ARRAY_LAST(port->captures) : NULL;

	if (host->paste->name[0] || !last || !(last->tools & capture->tools))
		return false;
	if (differ(last->identity, capture->identity))
		return true;
	if (port->file == file ||
	    !(is_another_moment(last, capture) || (last->link && capture->link)))
		return false;
	if (is_other_half(last, capture) ||
	    agree(optic_text(last, "serial"), optic_text(capture, "serial")))
		return false;
	return !agree(last->identity, capture->identity) &&
	       (is_unlike(last, capture) || (capture->link && last->link != capture->link) ||
		!(counts_on(last, capture) || is_before(capture, last)));
}

void host_add(struct captured_host *host, struct capture *capture, uint32_t file)
{
	bool is_named = !names_are_empty(&capture->names);
	struct captured_port *port =
		is_named ? find_named(host, &capture->names) : find_unnamed(host, capture, file);

	if (!port || (is_named && is_of_another_host(host, port, capture, file)))
		port = port_new(host, port);
	if (!port) {
		capture_free(capture);
		return;
	}
	if (capture_overlaps(capture, capture) || capture->link || !port->captures.count)
		port->file = file;
	port_add(port, capture);
}

static void add_event(struct captured_host *host, const struct log_event *event)
{
	struct captured_port *port = find_named(host, &event->names) ?: port_new(host, false);

	if (!port)
		return;
	names_fill(&port->names, &event->names);
	ARRAY_ADD(port->events, event);
}

/* They are one array, which is in order of time. */
static int compare_events(const void *a, const void *b)
{
	return COMPARE(*(const struct log_event *const *)a, *(const struct log_event *const *)b);
}

static void sort_captures(struct captured_port *port)
{
	struct capture **items = port->captures.items;

	for (size_t i = 1; i < port->captures.count; i++)
		for (size_t at = i; at && is_before(items[at], items[at - 1]); at--) {
			struct capture *later = items[at - 1];

			items[at - 1] = items[at];
			items[at] = later;
		}
}

/* As the daemon does: by its netdev on Ethernet, and by its RDMA device on InfiniBand. */
static const char *own_name(const struct captured_port *port)
{
	const struct port_names *names = &port->names;
	bool is_infiniband = false;

	ARRAY_EACH(capture, port->captures)
		is_infiniband |= (*capture)->layer.value == LAYER_INFINIBAND;
	if (names->rdma[0] && (is_infiniband || !names->netdev[0]))
		return names->rdma;
	return names->netdev[0] ? names->netdev : names->address;
}

static void name_ports(struct captured_host *host, const struct pastes *pastes)
{
	struct map taken = {};

	ARRAY_EACH(each, host->ports) {
		struct captured_port *port = *each;
		const char *file =
			pastes->files.count > 1 ? pastes->files.items[port->file].name : "";
		char name[PORT_NAME_SIZE - 8];

		file = strrchr(file, '/') ? strrchr(file, '/') + 1 : file;
		TEXT_COPY(name, *own_name(port) ? own_name(port) : *file ? file : "unnamed");

		size_t *count = map_obtain_zeroed(&taken, name, sizeof(*count));

		TEXT_COPY(port->name, name);
		if (++*count > 1)
			TEXT_APPEND(port->name, "#%zu", *count);
		if (port->is_namesake && *file)
			capture_warn(*ARRAY_LAST(port->captures),
				     "this is the %s of %s, which is not taken for that of an "
				     "earlier file",
				     name, file);
	}
	map_clear(&taken, free);
}

void host_conclude(struct captured_host *host, const struct pastes *pastes)
{
	/* An optic that is put in says nothing by itself, and an address is a poorer name. */
	for (int pass = 0; pass < 2; pass++)
		ARRAY_EACH(event, host->paste->events)
			if (event->kind != LOG_BOOT && (event->kind > LOG_UP) == pass &&
			    (event->kind != LOG_PLUGGED || find_named(host, &event->names)))
				add_event(host, event);
	for (size_t i = host->ports.count; i--;) {
		struct captured_port *port = host->ports.items[i];

		ARRAY_EACH(event, host->paste->events)
			if (event->kind == LOG_BOOT && port->events.count)
				ARRAY_ADD(port->events, event);
		ARRAY_SORT(port->events, compare_events);
		sort_captures(port);
	}
	name_ports(host, pastes);
}

void captured_host_cleanup(struct captured_host *host)
{
	ARRAY_EACH(port, host->ports)
		port_free(*port);
	ARRAY_CLEAR(host->ports);
}

struct capture *port_latest(const struct captured_port *port)
{
	struct capture *latest = capture_new(port->events.count ? TOOL(LOG) : 0);

	latest->names = port->names;
	for (size_t i = port->captures.count; i--;) {
		const struct capture *capture = port->captures.items[i];
		CLEANUP(free) struct reading *newer = must_calloc(1, sizeof(*newer));
		enum link_state link = latest->link;
		bool is_empty = latest->cage_is_empty, is_damaged = latest->is_damaged;

		*newer = latest->reading;
		capture_fill(latest, capture);
		if (i + 1 == port->captures.count)
			continue;
		reading_overlay(&latest->reading, newer);
		latest->link = link ?: latest->link;
		latest->cage_is_empty = is_empty;
		latest->is_damaged = is_damaged;
	}
	return latest;
}

bool port_is_called(const struct captured_port *port, const char *name)
{
	return agree(port->name, name) || agree(port->names.netdev, name) ||
	       agree(port->names.rdma, name) || agree(port->names.address, name);
}
