// SPDX-License-Identifier: GPL-2.0-or-later
#include "ports/kind.h"

const struct port_kind_info port_kinds[] = {
	[PORT_NETDEV] = { PORT_HAS_NETDEV | PORT_NOTIFIES | PORT_READS_OPTIC, LAYER_ETHERNET },
	[PORT_INFINIBAND] = { PORT_HAS_IB_COUNTERS, LAYER_INFINIBAND },
};
