// SPDX-License-Identifier: GPL-2.0-or-later
/* Ports of one host that go down together, and so have a common cause. */
#include <inttypes.h>

#include "base/text.h"
#include "engine/diagnosis/diagnosis.h"

/* So many are named, and looked for. Any others were found when they went down themselves. */
#define MOST_PORTS 64

static void join(struct diagnosis *port, const char *common_cause, const struct diagnosis *other)
{
	link_share_flap(port->link);
	if (!port->incident.common_cause[0])
		TEXT_COPY(port->incident.common_cause, common_cause);
	symptom_note(port->incident.symptoms, SYMPTOM_TOGETHER, 1, 0,
		     "%s went down at the same time", other->link->origin.port);
}

/* What the two have in common is then a part that should be blamed. */
static bool share_an_optic(const struct signals *a, const struct signals *b)
{
	return (a->twin.parts || a->link->media_lanes) && a->optic.serial[0] &&
	       text_equal(a->optic.serial, b->optic.serial);
}

void correlation_find(const struct engine_context *context, struct diagnosis *port, int64_t at)
{
	size_t found = 0;

	ARRAY_EACH(each, port->all->ports) {
		struct diagnosis *other = *each;
		char id[ID_SIZE];

		if (llabs(at - other->link->last_flap_at) > TOGETHER || !other->link->flaps.count ||
		    !other->incident.id[0] || split_same_family(port->link, other->link) ||
		    share_an_optic(port->signals, other->signals))
			continue;
		if (++found > MOST_PORTS)
			break;

		bool news = !other->incident.common_cause[0];

		TEXT_COPY(id, !news			       ? other->incident.common_cause
			      : port->incident.common_cause[0] ? port->incident.common_cause
							       : other->incident.id);
		join(port, id, other);
		join(other, id, port);
		if (news)
			incident_review(context, other, true);
	}
}

void correlation_add_hosts(const struct engine_context *context, struct diagnosis *port,
			   int64_t hosts)
{
	if (hosts <= 0 || !port->incident.open || !port->link->flaps.count)
		return;
	link_share_flap(port->link);
	if (!port->incident.common_cause[0])
		TEXT_COPY(port->incident.common_cause, port->incident.id);
	symptom_note(port->incident.symptoms, SYMPTOM_TOGETHER, CERTAIN, 0,
		     "links of %" PRId64 " other hosts went down at the same time", hosts);
	incident_review(context, port, true);
}

json_t *correlation_port_names(const struct diagnosis *port)
{
	json_t *names = must(json_array());

	ARRAY_EACH(other, port->all->ports) {
		if (text_equal((*other)->incident.common_cause, port->incident.common_cause))
			json_add_text(names, "%s", (*other)->link->origin.port);
		if (json_array_size(names) == MOST_PORTS)
			break;
	}
	return names;
}
