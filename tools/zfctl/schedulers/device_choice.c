// SPDX-License-Identifier: GPL-2.0-or-later
/* Both libraries take a list with commas, which excludes if it begins with "^".
 *
 * NCCL takes NAME[:PORT[:RAIL:PLANE]], and its names are prefixes unless the list begins with "="
 * or "^=". UCX takes DEVICE:PORT, the name of a network device, or "all". Only its newer releases
 * know "^", a device without its port, and ranges, so we never bring those in. */
#include "device_choice.h"

#include <errno.h>

#include "base/map.h"
#include "base/text.h"

/* Older releases of NCCL ignore the entries after these. */
#define NCCL_MOST_ENTRIES 16
#define ANY_PORT (-1)

struct entry {
	const char *text;
	size_t name_length;
	long number;
	const char *tail; /* what follows the port */
};

struct choice {
	enum library library;
	const job_device_list *devices;
	bool excludes, exact, all;
	char *copy; /* of the value, which the entries point into */
	ARRAY_OF(struct entry) entries;
	struct map edited; /* the keys are the new entries */
};

static void choice_cleanup(struct choice *choice)
{
	free(choice->copy);
	ARRAY_CLEAR(choice->entries);
	map_clear(&choice->edited, NULL);
}

bool choice_is_plain(const char *text)
{
	return !text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				  "0123456789_.:,^=-")];
}

static void parse(struct choice *choice, const char *value)
{
	bool is_ucx = choice->library == UCX;

	value = value ?: is_ucx ? "all" : "";
	choice->excludes = *value == '^';
	value += choice->excludes;
	choice->exact = is_ucx || *value == '=';
	value += !is_ucx && choice->exact;
	choice->copy = must(strdup(value));
	for (char *rest = choice->copy; rest;) {
		const char *text = strsep(&rest, ","), *colon = strchrnul(text, ':');
		const char *tail = *colon ? strchrnul(colon + 1, ':') : colon;
		long number = tail > colon + 1 ? strtol(colon + 1, NULL, 10) : ANY_PORT;

		if (colon > text)
			ARRAY_ADD(choice->entries, { text, (size_t)(colon - text), number, tail });
		choice->all |= is_ucx && text_equal(text, "all");
	}
	choice->all |= !is_ucx && !choice->entries.count;
}

/* As in mlx5_[0-3]. */
static bool is_in_range(const struct entry *entry, const char *name)
{
	size_t head = strcspn(entry->text, "[");
	char *end, *rest;

	if (head >= entry->name_length || strncmp(name, entry->text, head) != 0)
		return false;

	long number = strtol(name + head, &rest, 10);
	long first = strtol(entry->text + head + 1, &end, 10);
	long last = *end == '-' ? strtol(end + 1, &end, 10) : -1;

	return *end == ']' && rest > name + head && number >= first && number <= last &&
	       strlen(rest) == strcspn(end + 1, ":") && !strncmp(rest, end + 1, strlen(rest));
}

static bool matches(const struct choice *choice, const struct entry *entry,
		    const struct job_device *device)
{
	const char *name = device->name.text;

	if ((choice->library == NCCL && !device->number) ||
	    (entry->number != ANY_PORT && entry->number != device->number))
		return false;
	return (!strncmp(name, entry->text, entry->name_length) &&
		(!choice->exact || !name[entry->name_length])) ||
	       (choice->library == UCX && is_in_range(entry, name));
}

/* A job that leaves the choice to UCX sends over RDMA, so its network devices do not matter. */
static bool chooses(const struct choice *choice, const struct job_device *device)
{
	bool listed = choice->all;

	if (!device->number && (choice->library == NCCL || choice->all))
		return false;
	ARRAY_EACH(entry, choice->entries)
		listed |= matches(choice, entry, device);
	return listed != choice->excludes;
}

/* As choice_steer(), for the RDMA devices or for the network devices. */
static int weigh(const struct choice *choice, bool rdma)
{
	int64_t best_lost = -1, best_kept = -1;

	ARRAY_EACH(device, *choice->devices) {
		if (!!device->number != rdma || !chooses(choice, device))
			continue;
		if (device->critical)
			best_lost = MAX(best_lost, device->rank);
		if (device->usable)
			best_kept = MAX(best_kept, device->rank);
	}
	return best_lost < 0 ? 0 : best_kept >= best_lost ? 1 : -ENODEV;
}

static bool has_other_port(const struct choice *choice, const struct job_device *device)
{
	ARRAY_EACH(other, *choice->devices)
		if (other != device && other->number &&
		    text_equal(other->name.text, device->name.text))
			return true;
	return false;
}

/* `entry` is the one that chose it, or NULL. */
static void put_device(struct choice *choice, const struct job_device *device,
		       const struct entry *entry)
{
	const char *tail = entry && choice_is_plain(entry->tail) ? entry->tail : "";
	bool with_port = choice->library == UCX || *tail || (entry && entry->number != ANY_PORT) ||
			 has_other_port(choice, device);
	CLEANUP(free)
	char *text = device->number && with_port
			     ? must_format("%s:%ld%s", device->name.text, device->number, tail)
			     : must_format("%s", device->name.text);

	(void)map_obtain(&choice->edited, text);
}

/* An entry stays as it was written if it can. One that is not plain has named no device, or is
 * written anew. */
static void put_entry(struct choice *choice, const struct entry *entry)
{
	bool stays = choice_is_plain(entry->text);

	ARRAY_EACH(device, *choice->devices)
		if (matches(choice, entry, device))
			stays &= choice->exact && (choice->excludes || !device->critical);
	if (stays) {
		(void)map_obtain(&choice->edited, entry->text);
		return;
	}
	ARRAY_EACH(device, *choice->devices)
		if (matches(choice, entry, device) && (choice->excludes || !device->critical))
			put_device(choice, device, entry);
}

/* Returns whether the new list excludes. */
static bool edit(struct choice *choice)
{
	bool excludes = choice->excludes || (choice->all && choice->library == NCCL);

	if (!choice->all)
		ARRAY_EACH(entry, choice->entries)
			put_entry(choice, entry);
	if (!excludes && !choice->all)
		return false;
	ARRAY_EACH(device, *choice->devices)
		if (excludes && device->critical && chooses(choice, device))
			put_device(choice, device, NULL);
	if (excludes && (choice->library == UCX || choice->edited.count <= NCCL_MOST_ENTRIES))
		return true;

	/* UCX would warn of a listed port that is down. */
	map_clear(&choice->edited, NULL);
	ARRAY_EACH(device, *choice->devices)
		if (device->usable && chooses(choice, device))
			put_device(choice, device, NULL);
	return false;
}

int choice_steer(enum library library, const char *value, const job_device_list *devices,
		 char **ret)
{
	CLEANUP(choice) struct choice choice = { .library = library, .devices = devices };
	CLEANUP(free) char *text = NULL;
	size_t size;

	parse(&choice, value);

	int rdma = weigh(&choice, true), tcp = weigh(&choice, false);

	if (rdma < 0 || tcp < 0 || !(rdma || tcp))
		return MIN(rdma, tcp);

	FILE *out = must(open_memstream(&text, &size));

	fprintf(out, "%s%s", edit(&choice) ? "^" : "", library == NCCL ? "=" : "");
	MAP_EACH(entry, choice.edited)
		fprintf(out, "%s%s", entry->previous ? "," : "", entry->key);
	(void)fclose(out);
	/* A device's own name can have any character. */
	if (!choice_is_plain(text))
		return -ENODEV;
	*ret = TAKE(text);
	return 1;
}
