// SPDX-License-Identifier: GPL-2.0-or-later
#include "timeline/port_traits.h"

#include <inttypes.h>

#include "base/text.h"

/* Of a PCIe link's raw rate, about so much is left for data after coding and headers. */
#define PCIE_EFFICIENCY 0.85
/* Far above any real figure, and low enough that their products and sums fit. */
#define MOST 1e8

struct pcie_facts pcie_facts_of(const struct pcie_link *pcie)
{
	return (struct pcie_facts){ (double)pcie->width,       (double)pcie->max_width,
				    (double)pcie->slot_width,  pcie->speed_gts.value,
				    pcie->max_speed_gts.value, pcie->slot_speed_gts.value };
}

double pcie_mbps(double lanes_times_gts)
{
	return lanes_times_gts * 1000 * PCIE_EFFICIENCY;
}

struct pcie_facts pcie_goal(struct pcie_facts pcie, int64_t speed_mbps)
{
	struct pcie_facts goal = pcie;
	bool is_enough = pcie_mbps(goal.width * goal.speed_gts) >= (double)speed_mbps;

	goal.width = is_enough && goal.slot_width > 0 ? fmin(goal.max_width, goal.slot_width)
						      : goal.max_width;
	goal.speed_gts = is_enough && goal.slot_speed_gts > 0
				 ? fmin(goal.max_speed_gts, goal.slot_speed_gts)
				 : goal.max_speed_gts;
	return goal;
}

static double plausible(double value)
{
	return value > 0 && value <= MOST ? value : 0;
}

struct port_traits port_traits_of(const struct port_record *port)
{
	struct pcie_facts pcie = pcie_facts_of(port->pcie ?: &(struct pcie_link){});
	struct pcie_facts goal = pcie_goal(pcie, port->speed_mbps);
	struct port_traits traits = {
		.speed_mbps = (int64_t)plausible((double)port->speed_mbps),
		.lanes = (int64_t)plausible((double)port->lane_count),
		.pcie_width = (int64_t)plausible(pcie.width),
		.pcie_best_width = (int64_t)plausible(goal.width),
		.pcie_gts = plausible(pcie.speed_gts),
		.pcie_best_gts = plausible(goal.speed_gts),
	};

	TEXT_COPY(traits.rdma, port->rdma);
	return traits;
}

char *port_traits_format(const struct port_record *port)
{
	struct port_traits traits = port_traits_of(port);

	return must_format("%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %g %g %s",
			   traits.speed_mbps, traits.lanes, traits.pcie_width,
			   traits.pcie_best_width, traits.pcie_gts, traits.pcie_best_gts,
			   traits.rdma);
}

static double take_number(const char **text)
{
	char *end;
	double value = strtod(*text, &end);

	*text = end + (*end == ' ');
	return plausible(value);
}

struct port_traits port_traits_parse(const char *text)
{
	struct port_traits traits = {};

	if (!text)
		return traits;
	traits.speed_mbps = (int64_t)take_number(&text);
	traits.lanes = (int64_t)take_number(&text);
	traits.pcie_width = (int64_t)take_number(&text);
	traits.pcie_best_width = (int64_t)take_number(&text);
	traits.pcie_gts = take_number(&text);
	traits.pcie_best_gts = take_number(&text);
	TEXT_COPY(traits.rdma, text);
	return traits;
}
