// SPDX-License-Identifier: GPL-2.0-or-later
#include "kernel/ethtool_ioctl.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>

int ethtool_ioctl(struct kernel *kernel, const char *name, void *command)
{
	struct ifreq request = { .ifr_data = command };

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	return ioctl(mnl_socket_get_fd(kernel->route->socket), SIOCETHTOOL, &request) < 0
		       ? negative_errno()
		       : 0;
}

static int ask(struct kernel *kernel, uint32_t ifindex, void *command)
{
	char name[IF_NAMESIZE];

	return if_indextoname(ifindex, name) ? ethtool_ioctl(kernel, name, command) : -ENODEV;
}

int ethtool_ioctl_read_fec(struct kernel *kernel, uint32_t ifindex, int *ret_fec_bit)
{
	struct ethtool_fecparam fec = { .cmd = ETHTOOL_GFECPARAM };
	int r = ask(kernel, ifindex, &fec);

	if (r < 0)
		return r;
	*ret_fec_bit = fec.active_fec & ETHTOOL_FEC_RS	    ? ETHTOOL_LINK_MODE_FEC_RS_BIT
		       : fec.active_fec & ETHTOOL_FEC_LLRS  ? ETHTOOL_LINK_MODE_FEC_LLRS_BIT
		       : fec.active_fec & ETHTOOL_FEC_BASER ? ETHTOOL_LINK_MODE_FEC_BASER_BIT
		       : fec.active_fec & ETHTOOL_FEC_OFF   ? ETHTOOL_LINK_MODE_FEC_NONE_BIT
							    : 0;
	return 0;
}

/* The pages lie one after another, and after an SFP's first address comes its second. */
int ethtool_ioctl_read_page(struct kernel *kernel, uint32_t ifindex, struct transfer *transfer)
{
	struct ethtool_modinfo info = { .cmd = ETHTOOL_GMODULEINFO };
	uint32_t offset = transfer->range.page * HALF_PAGE + transfer->range.offset;
	int r = transfer->range.bank ? -EOPNOTSUPP : ask(kernel, ifindex, &info);

	if (r < 0)
		return r;
	if (transfer->range.address == I2C_MONITORS) {
		if (info.type != ETH_MODULE_SFF_8472)
			return -EINVAL;
		offset += 2 * HALF_PAGE;
	}

	/* The kernel checks the range against the optic's size. */
	CLEANUP(free)
	struct ethtool_eeprom *eeprom = must_calloc(1, sizeof(*eeprom) + transfer->range.length);

	eeprom->cmd = ETHTOOL_GMODULEEEPROM;
	eeprom->offset = offset;
	eeprom->len = transfer->range.length;
	r = ask(kernel, ifindex, eeprom);
	if (r < 0)
		return r;
	memcpy(transfer->data, eeprom->data, transfer->range.length);
	return 0;
}
