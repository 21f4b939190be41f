// SPDX-License-Identifier: GPL-2.0-or-later
#include "ports/host.h"

#include "base/text.h"
#include "core/log.h"
#include "ports/description.h"

void host_follow_name(struct ports *ports)
{
	struct recorder *recorder = ports->recorder;
	struct origin renamed = recorder->host;
	char name[HOST_NAME_MAX + 1] = "";

	(void)gethostname(name, sizeof(name));
	TEXT_COPY(renamed.host, name);
	if (!renamed.host[0] || text_equal(renamed.host, recorder->host.host))
		return;

	log_info("the host is now called %s", renamed.host);
	engine_rename_host(recorder->engine, recorder->host.host, renamed.host);
	recorder->host = renamed;
	PORTS_EACH(port, ports)
		TEXT_COPY(port->origin.host, renamed.host);
	/* Whoever collects the records of many hosts knows no port under this name yet. */
	PORTS_EACH(port, ports)
		if (port->present || port->absence.missing)
			port_describe_again(port, CHANGE_RENAMED, clock_boot());
}
