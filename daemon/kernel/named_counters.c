// SPDX-License-Identifier: GPL-2.0-or-later
#include "kernel/named_counters.h"

#include <fnmatch.h>
#include <linux/ethtool.h>
#include <math.h>
#include <sys/mman.h>

#include "base/text.h"
#include "kernel/ethtool_ioctl.h"
#include "kernel/sysfs.h"
#include "model/counter_names.h"

#define MAX_COUNTERS 65536

static bool is_wanted(const struct reading *reading, size_t entry)
{
	return isnan(
		reading_get(reading, counter_names[entry].metric, counter_names[entry].element));
}

/* The kernel writes as many entries as the driver has at that moment, whatever room there is. So
 * the room ends at a page that turns an overrun into EFAULT. Untouched pages cost nothing. */
struct guarded {
	void *data;
	size_t size;
};

static struct guarded guarded_new(size_t size)
{
	size_t page = sysconf(_SC_PAGESIZE), room = (size / page + 2) * page;
	char *data = mmap(NULL, room + page, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	must(data == MAP_FAILED || mprotect(data + room, page, PROT_NONE) < 0 ? NULL : data);
	return (struct guarded){ data, room + page };
}

static void guarded_cleanup(const struct guarded *guarded)
{
	(void)munmap(guarded->data, guarded->size);
}

static bool matches(const char *pattern, const uint8_t *string)
{
	size_t plain = strcspn(pattern, "[");
	char name[ETH_GSTRING_LEN + 1] = "";

	if (memcmp(string, pattern, plain) != 0)
		return false;
	memcpy(name, string, ETH_GSTRING_LEN);
	return !fnmatch(pattern, name, 0);
}

bool named_counters_pick(const uint8_t *strings, const uint64_t *values, size_t count,
			 struct reading *reading)
{
	bool any = false;

	for (size_t entry = 0; entry < counter_name_count; entry++) {
		double sum = NAN;

		if (counter_names[entry].place != ETHTOOL_S)
			continue;
		for (size_t i = 0; i < count; i++)
			if (matches(counter_names[entry].name, strings + i * ETH_GSTRING_LEN))
				sum = fmax(sum, 0) + (values ? (double)values[i] : 0);
		any |= !isnan(sum);
		if (values && !isnan(sum) && is_wanted(reading, entry))
			reading_set(reading, counter_names[entry].metric,
				    counter_names[entry].element, sum);
	}
	return any;
}

int named_counters_read_nic(struct kernel *kernel, const char *name, struct reading *reading)
{
	CLEANUP(guarded)
	struct guarded string_room = guarded_new((size_t)MAX_COUNTERS * ETH_GSTRING_LEN);
	CLEANUP(guarded) struct guarded value_room = guarded_new(MAX_COUNTERS * sizeof(uint64_t));
	struct ethtool_gstrings *strings = string_room.data;
	struct ethtool_stats *values = value_room.data;
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO };

	strings->cmd = ETHTOOL_GSTRINGS;
	strings->string_set = ETH_SS_STATS;
	values->cmd = ETHTOOL_GSTATS;

	/* The kernel warns if it is asked for a list that is empty. */
	int r = ethtool_ioctl(kernel, name, &info)
			?: info.n_stats ? ethtool_ioctl(kernel, name, strings)
					: -EOPNOTSUPP;

	if (r < 0)
		return r;
	if (!named_counters_pick(strings->data, NULL, strings->len, reading))
		return -EOPNOTSUPP;
	r = ethtool_ioctl(kernel, name, values);

	/* The list changes with the number of channels. */
	if (r == 0 && values->n_stats == strings->len)
		(void)named_counters_pick(strings->data, (const uint64_t *)values->data,
					  strings->len, reading);
	return r;
}

bool named_counters_read_rdma(const char *folder, struct reading *reading)
{
	bool any = false;

	for (size_t entry = 0; entry < counter_name_count; entry++) {
		if (counter_names[entry].place != RDMA_HW || !is_wanted(reading, entry))
			continue;

		int64_t count =
			sysfs_number("%s/hw_counters/%s", folder, counter_names[entry].name);

		if (count >= 0)
			reading_set(reading, counter_names[entry].metric, 0, (double)count);
		any |= count >= 0;
		/* One command fetches them all, so the others would fail too. */
		if (!any && sysfs_exists("%s/hw_counters/%s", folder, counter_names[entry].name))
			return false;
	}
	return true;
}

int ethtool_identify(struct kernel *kernel, const char *name, char driver[32], char firmware[32])
{
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO };
	int r = ethtool_ioctl(kernel, name, &info);

	if (r < 0)
		return r;
	snprintf(driver, 32, "%.31s", info.driver);
	snprintf(firmware, 32, "%.31s", info.fw_version);
	return 0;
}
