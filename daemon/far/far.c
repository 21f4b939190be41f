// SPDX-License-Identifier: GPL-2.0-or-later
#include "far/far.h"

int far_start(struct manager *manager)
{
	return 0;
}

void far_free(struct far_ends *far_ends)
{
}

void far_annotate(struct manager *manager, struct record *record)
{
}

void far_on_stored(struct manager *manager, const struct record *record)
{
}

void far_describe(const struct manager *manager, const struct port *port, json_t *object)
{
}

int far_attach(struct manager *manager, const struct port *port, const json_t *decoded,
	       struct error *error)
{
	return error_set(error, -EOPNOTSUPP, "far-end readings are not supported");
}
