// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of causes. Documentation/health.rst says how it is used. */
#include "base/text.h"
#include "engine/diagnosis/symptom.h"

#define S SYMPTOM

#define NOISE NOISE_SYMPTOMS
#define LIGHT_LOSS LOSS_SYMPTOMS
#define HOST_NOISE (S(HOST_SNR) | S(HOST_LOL) | S(HOST_BER) | S(NIC_ERRORS) | S(MEDIA_CLEAN))
#define WEAK_LASERS (S(TX_STEP) | S(TX_FADE) | S(TX_FAULT) | S(TX_OFF) | S(FAR_RX_LOW))
/* A module that has stopped working can report anything. */
#define HAVOC                                                                                      \
	(NOISE | HOST_NOISE | WEAK_LASERS | S(HOST_SILENT) | S(RX_DARK_ALL) | S(BOTH_WAYS) |       \
	 S(MUTE) | S(STAYS_MUTE) | S(UNUSABLE) | S(CAME_BACK) | S(LOW_POWER))

/* Of causes that fit equally well, the earlier one is named first. */
/* NOLINTBEGIN(misc-redundant-expression): the sets above overlap */
/* clang-format off */
const struct signature signatures[CAUSE_COUNT] = {
	[CAUSE_DIRTY_CONNECTOR] = {
		"dirty-connector", "dirty connector", SIDE_FIBER,
		.shown_by = S(RX_LOW) | S(RX_DARK) | S(FAR_RX_LOW),
		.hinted_by = S(QUIET),
		.explains = NOISE | S(MPI),
		.proved_by = S(FAR_TX_FINE) | S(FAR_RX_LOW),
		.outage_s = 2, .share_lasting = 0.04,
		.advice = "inspect and clean the connectors at both ends and at each patch panel; "
			  "keep the optic",
	},
	[CAUSE_FIBER_DAMAGE] = {
		"fiber-damage", "bent or damaged fiber", SIDE_FIBER,
		.shown_by = S(RX_LOW_ALL) | S(BOTH_WAYS),
		.explains = NOISE | S(RX_LOW) | S(RX_DARK) | S(FAR_RX_LOW) | S(MPI) | S(TOGETHER),
		.proved_by = S(FAR_TX_FINE) | S(BOTH_WAYS),
		.outage_s = 2, .share_lasting = 0.1,
		.advice = "follow the fiber for a tight bend, a pinch or a loose plug, and replace "
			  "it if there is none; keep the optic",
	},
	[CAUSE_FIBER_CUT] = {
		"fiber-cut", "cut or unplugged fiber", SIDE_FIBER,
		.shown_by = S(RX_DARK_ALL),
		.hinted_by = S(TOGETHER),
		.explains = NOISE | LIGHT_LOSS | S(FAR_RX_LOW) | S(BOTH_WAYS),
		.excluded_by = S(CAME_BACK),
		.proved_by = S(FAR_TX_FINE),
		.outage_s = 20, .share_lasting = 0.8,
		.advice = "see that the fiber is plugged in at both ends and at each patch panel, "
			  "and replace it if it is; keep the optic",
	},
	[CAUSE_REFLECTIONS] = {
		"reflections", "reflections (MPI)", SIDE_FIBER,
		.shown_by = S(MPI) | NOISE,
		.excluded_by = S(MEDIA_CLEAN),
		.proved_by = S(MPI),
		.outage_s = 2, .share_lasting = 0.03,
		.advice = "clean and reseat every connector on the path, and look for a flat (UPC) "
			  "plug on an angled (APC) one; if the errors stay, swap the optic",
	},
	[CAUSE_LASER_WEAR] = {
		"laser-wear", "laser wear", SIDE_OPTIC,
		.shown_by = S(TX_FADE) | S(BIAS),
		.explains = S(TX_FAULT) | S(FAR_RX_LOW) | NOISE,
		.proved_by = S(BIAS),
		.outage_s = 2, .share_lasting = 0.1,
		.advice = "replace the optic, and send it back with its ticket",
	},
	[CAUSE_LASER_DAMAGE] = {
		"laser-damage", "sudden laser damage", SIDE_OPTIC,
		.shown_by = S(TX_STEP) | S(TX_FAULT) | S(TX_OFF),
		.explains = S(BIAS) | S(FAR_RX_LOW) | NOISE,
		.proved_by = S(TX_STEP) | S(TX_FAULT),
		.outage_s = 2, .share_lasting = 0.8,
		.advice = "replace the optic, and send it back with its ticket",
	},
	[CAUSE_OVERHEATING] = {
		"overheating", "overheating", SIDE_OPTIC,
		.shown_by = S(HOT) | S(WARM) | S(THERMAL_SHUTDOWN),
		.explains = NOISE | HOST_NOISE | WEAK_LASERS | S(BIAS) | S(CRASHED) | S(TOGETHER) |
			    S(LOW_POWER),
		.proved_by = S(HOT) | S(THERMAL_SHUTDOWN),
		.outage_s = 4, .share_lasting = 0.1,
		.advice = "check the fans, the airflow and the cage's heat sink; if the optics beside "
			  "it are cool, replace this one",
	},
	[CAUSE_LOW_POWER] = {
		"low-power", "optic held in low power", SIDE_HOST,
		.shown_by = S(LOW_POWER),
		.explains = HAVOC | S(BIAS),
		.outage_s = 15, .share_lasting = 0.5,
		.advice = "see whether the NIC keeps the optic in low power (ethtool --show-module), "
			  "and reseat the optic if not; the fiber needs no work",
	},
	[CAUSE_FIRMWARE_FAULT] = {
		"firmware-fault", "firmware fault", SIDE_OPTIC,
		.shown_by = S(CRASHED) | S(LOW_POWER),
		.hinted_by = S(MUTE) | S(STAYS_MUTE) | S(UNUSABLE),
		.explains = HAVOC | S(BIAS),
		.proved_by = S(CRASHED),
		.outage_s = 15, .share_lasting = 0.3,
		.advice = "reset or reseat the optic, and ask its vendor for newer firmware; the "
			  "fiber needs no work",
	},
	[CAUSE_REMOVAL] = {
		"removal", "optic removed", SIDE_OPTIC,
		.shown_by = S(GONE),
		.hinted_by = S(MUTE) | S(STAYS_MUTE) | S(UNUSABLE),
		.explains = HAVOC | LIGHT_LOSS | S(VOLTAGE),
		.proved_by = S(GONE),
		.outage_s = 90, .share_lasting = 0.4,
		.advice = "push the optic home until it latches; if somebody took it out on purpose, "
			  "record that with \"zfctl maintenance\"",
	},
	[CAUSE_HOST_LANES] = {
		"host-lanes", "electrical lanes", SIDE_HOST,
		.shown_by = HOST_NOISE,
		.explains = S(TX_STEP) | S(FAR_RX_LOW), /* a lane with no input is squelched */
		.proved_by = S(HOST_SNR) | S(HOST_BER) | S(HOST_LOL),
		.outage_s = 2, .share_lasting = 0.04,
		.advice = "reseat the optic and look at the cage's contacts; if another optic does "
			  "the same here, replace the NIC",
	},
	[CAUSE_SUPPLY] = {
		"supply", "power supply", SIDE_HOST,
		.shown_by = S(VOLTAGE) | S(POWER_BUDGET),
		.explains = HAVOC | S(BIAS) | S(CRASHED) | S(TOGETHER),
		.proved_by = S(VOLTAGE) | S(POWER_BUDGET),
		.outage_s = 5, .share_lasting = 0.05,
		.advice = "check the NIC's slot and auxiliary power, and that it is rated for this "
			  "optic's power class; keep the optic",
	},
	[CAUSE_NIC_RESET] = {
		"nic-reset", "PCIe fault or NIC reset", SIDE_HOST,
		.shown_by = S(PCIE) | S(NIC_GONE) | S(HOST_SILENT),
		.hinted_by = S(MUTE) | S(COUNTERS_RESET) | S(TOGETHER) | S(CALIBRATION),
		.explains = HOST_NOISE | S(TX_STEP) | S(TX_OFF) | S(FAR_RX_LOW) | S(RX_LOL) |
			    S(QUIET) | S(GONE) | S(LOW_POWER),
		.proved_by = S(PCIE) | S(NIC_GONE),
		.outage_s = 12, .share_lasting = 0.1,
		.advice = "read the kernel log for PCIe errors and NIC resets, and reseat or update "
			  "the NIC; keep the optic",
	},
	[CAUSE_HOST_SOFTWARE] = {
		"host-software", "the driver or the BMC took the port down", SIDE_HOST,
		.shown_by = S(HOST_DID_IT),
		.explains = S(TOGETHER) | S(QUIET) | S(HOST_SILENT) | S(TX_OFF),
		.proved_by = S(HOST_DID_IT),
		.outage_s = 1, .share_lasting = 0.02,
		.advice = "read the kernel log for a queue timeout, and see what changed XDP, traffic "
			  "classes or timestamping; the link needs no work",
	},
	[CAUSE_PCIE_LINK] = {
		"pcie-link", "narrow or slow PCIe link", SIDE_HOST,
		.shown_by = S(PCIE_SHORT),
		.proved_by = S(PCIE_SHORT),
		.outage_s = 12, .share_lasting = 0.1,
		.advice = "reseat the NIC and its riser, and check the slot's width and speed in the "
			  "BIOS; keep the optic",
	},
	[CAUSE_FAR_LASER] = {
		"far-laser", "fading laser at the far end", SIDE_FAR_END,
		.shown_by = S(FAR_TX_LOW) | S(FAR_BIAS) | S(RX_LOW) | S(RX_LOW_ALL) | S(RX_DARK) |
			    S(SNR) | S(RX_LOL) | S(MEDIA_BER),
		.explains = NOISE,
		.excluded_by = S(FAR_TX_FINE),
		.proved_by = S(FAR_TX_LOW),
		.outage_s = 2, .share_lasting = 0.1,
		.advice = "replace the optic at the far end; keep this one and the fiber",
	},
	[CAUSE_FAR_SHUTDOWN] = {
		"far-shutdown", "shutdown or restart of the far end", SIDE_FAR_END,
		.shown_by = S(FAR_TX_OFF) | S(RX_DARK_ALL),
		.hinted_by = S(QUIET) | S(TOGETHER),
		.explains = NOISE | LIGHT_LOSS | S(FAR_TX_LOW) | S(FAR_RX_LOW) | S(BOTH_WAYS) |
			    S(CAME_BACK),
		.excluded_by = S(FAR_TX_FINE),
		.proved_by = S(FAR_TX_OFF),
		.outage_s = 90, .share_lasting = 0.2,
		.advice = "ask the switch whether its port was shut down, or it restarted; nothing "
			  "on this host needs work",
	},
};
/* clang-format on */
/* NOLINTEND(misc-redundant-expression) */

double symptom_weight(enum symptom symptom)
{
	uint64_t bit = UINT64_C(1) << symptom;

	/* These only clear a suspect, or describe the circumstances. */
	if (bit & (S(FAR_TX_FINE) | S(CAME_BACK) | S(MEDIA_CLEAN) | S(SHUT_ITSELF_DOWN) |
		   S(FAR_LANES_UNKNOWN)))
		return 0;
	if (bit & (S(TOGETHER) | S(MUTE) | S(QUIET)))
		return 0.1;
	/* A link that is down, for whatever reason, can leave these behind. */
	if (bit &
	    (S(WARM) | S(RX_LOL) | S(NIC_ERRORS) | S(COUNTERS_RESET) | S(STAYS_MUTE) | S(UNUSABLE)))
		return 0.25;
	/* The NIC has switched the optic off for this, and an optic that is off reads anything. */
	if (bit & (S(THERMAL_SHUTDOWN) | S(POWER_BUDGET)))
		return 4;
	if (bit & (S(HOST_LOL) | S(HOST_SILENT) | S(TX_OFF) | S(FAR_BIAS)))
		return 0.75;
	return bit & (S(GONE) | S(NIC_GONE) | S(HOST_DID_IT) | S(CRASHED) | S(FAR_TX_LOW) |
		      S(FAR_TX_OFF))
		       ? 2
		       : 1;
}

const char *cause_name(enum cause cause)
{
	return signatures[cause].name;
}

enum side cause_side(enum cause cause)
{
	return signatures[cause].side;
}

uint32_t causes_by_name(const char *name)
{
	uint32_t causes = 0;

	for (int cause = 0; cause < CAUSE_COUNT; cause++)
		if (text_equal(name, cause_name(cause)) ||
		    text_equal(name, code_name(&side_codes, cause_side(cause))))
			causes |= 1U << cause;
	return causes;
}
