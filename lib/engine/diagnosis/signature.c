// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of causes. Documentation/verdicts.rst says how it is used, and names the sources:
 *
 * [set]     labelled faults of one AI cluster, with a snapshot of both ends
 * [corropt] 17-57% dirty connectors, 14-48% damaged fibers, and 6-45% bad or loose modules
 * [oracle]  most faults of layer 1 are contamination
 *
 * A figure without a source is reasoned, as its comment says.
 * A prior is the share of an optical link's incidents. The two ends of a link are built alike, so
 * they have the same figures, and FAR_ERRORS is the mirror image of NIC_ERRORS. */
#include "engine/diagnosis/signature.h"

#include "base/text.h"

#define SHOWS(symptom, chance) .shows[SYMPTOM_##symptom] = chance##F
#define CURED(step, chance) .cured_by[DO_##step] = chance##F
/* Any fault inside an optic leaves with it. The swap fails only on a bad spare, or by a slip. */
#define SWAPPED(step) CURED(step, 0.98)

/* A fault can go by itself, or by what else the technician touched. */
#define CURED_BY_CHANCE 0.01
/* Without a retimer, both boards and the medium share one margin. */
#define UNRETIMED 2.5
/* Where no module can be read, that many links are taken to be copper. */
#define COPPER_SHARE 0.3

/* clang-format off */
const struct signature signatures[CAUSE_COUNT] = {
	[CAUSE_DIRTY_CONNECTOR] = {
		"dirty-connector", "dirty connector", SIDE_FIBER, NEEDS_CONNECTORS,
		/* [oracle] says more, and [set] less: 8 in 64 for a dark lane. Dirt on an optic's own
		 * face is counted with that optic, as [set] does. */
		.prior = 0.16F,
		/* A speck covers a fiber or two, in either direction, and seldom all of the core. */
		SHOWS(RX_LOW, 0.26), SHOWS(RX_DARK, 0.08), SHOWS(RX_LOW_ALL, 0.05),
		SHOWS(FAR_RX_LOW, 0.34), SHOWS(FAR_RX_LOW_ALL, 0.05), SHOWS(BOTH_WAYS, 0.08),
		SHOWS(RX_DARK_ALL, 0.003),
		/* It also reflects. Half of it is on the way in. */
		SHOWS(MPI, 0.03), SHOWS(SNR, 0.08), SHOWS(FAR_NOISE, 0.08),
		SHOWS(NIC_ERRORS, 0.4), SHOWS(REMOTE_FAULT, 0.4),
		SHOWS(FAR_ERRORS, 0.4),
		/* Some dirt is burnt in. A new fiber has new ends, but meets the old panels. And
		 * [oracle] finds dirt behind most swaps that seemed to help, as a plug is moved for it. */
		CURED(CLEAN, 0.88), CURED(REPLACE_FIBER, 0.7), CURED(RESEAT, 0.05),
		CURED(REPLACE_OPTIC, 0.15), CURED(REPLACE_FAR_OPTIC, 0.15),
		.outage_s = 2, .share_lasting = 0.04,
	},
	[CAUSE_FIBER_DAMAGE] = {
		"fiber-damage", "bent or damaged fiber", SIDE_FIBER, NEEDS_LIGHT,
		.prior = 0.065F, /* [corropt] has four fifths as much as dirt, and [set] next to none */
		/* A bend is in all fibers of a jacket, and so in both directions. */
		SHOWS(BOTH_WAYS, 0.42), SHOWS(RX_LOW_ALL, 0.25), SHOWS(RX_LOW, 0.08),
		SHOWS(RX_DARK, 0.05), SHOWS(FAR_RX_LOW_ALL, 0.1), SHOWS(FAR_RX_LOW, 0.05),
		SHOWS(RX_DARK_ALL, 0.04), /* damage that lets no light through is mostly a cut */
		SHOWS(MPI, 0.02), SHOWS(NIC_ERRORS, 0.6),
		SHOWS(REMOTE_FAULT, 0.2), SHOWS(TOGETHER, 0.05), /* a trunk */
		SHOWS(FAR_ERRORS, 0.6),
		/* A loose plug looks the same, and any work on it also seats it. */
		CURED(REPLACE_FIBER, 0.92), CURED(RESEAT, 0.15), CURED(CLEAN, 0.15),
		CURED(REPLACE_OPTIC, 0.07), CURED(REPLACE_FAR_OPTIC, 0.07),
		.outage_s = 2, .share_lasting = 0.1,
		.advised = DO_REPLACE_FIBER,
		.advice = "follow the fiber for a tight bend or a pinch, and replace it if there is none",
	},
	[CAUSE_FIBER_CUT] = {
		"fiber-cut", "cut or unplugged fiber", SIDE_FIBER, NEEDS_LIGHT, .is_abrupt = true,
		.prior = 0.03F, /* less common than work on a switch */
		/* A reading may catch it on its way. */
		SHOWS(RX_DARK_ALL, 0.92), SHOWS(RX_DARK, 0.04), SHOWS(RX_LOW, 0.02),
		SHOWS(RX_LOW_ALL, 0.02), SHOWS(TOGETHER, 0.15),
		SHOWS(LIKE_RESTART, 0.2), /* somebody pulled the wrong plug, and put it back */
		CURED(REPLACE_FIBER, 0.92), CURED(RESEAT, 0.5), CURED(CLEAN, 0.4),
		CURED(REPLACE_OPTIC, 0.2), CURED(REPLACE_FAR_OPTIC, 0.2),
		.outage_s = 20, .share_lasting = 0.8,
		.advised = DO_RESEAT,
		.advice = "see that the fiber is plugged in at both ends and at each patch panel",
	},
	[CAUSE_REFLECTIONS] = {
		"reflections", "reflections (MPI)", SIDE_FIBER, NEEDS_CONNECTORS,
		.prior = 0.025F, /* [set]: 1 in 9 faults with noise at a normal power is the fiber's */
		/* Few optics flag them. */
		SHOWS(MPI, 0.3), SHOWS(SNR, 0.4), SHOWS(FAR_NOISE, 0.25), SHOWS(RX_LOW, 0.02),
		SHOWS(NIC_ERRORS, 0.6), SHOWS(REMOTE_FAULT, 0.3),
		SHOWS(FAR_ERRORS, 0.6),
		CURED(CLEAN, 0.65), CURED(REPLACE_FIBER, 0.8), CURED(RESEAT, 0.2),
		.outage_s = 2, .share_lasting = 0.03,
		.advised = DO_CLEAN,
		.advice = "clean and reseat every connector on the path, and look for a flat (UPC) "
			  "plug on an angled (APC) one",
	},
	[CAUSE_CABLE_FAULT] = {
		"cable-fault", "bad or badly seated cable", SIDE_CABLE, NEEDS_COPPER,
		.prior = 0.25F, /* it has no lasers or ferrules, so it fails less than half as often */
		/* Only an active cable has monitors, and they see its pairs and its plugs. */
		SHOWS(NIC_ERRORS, 0.75), SHOWS(SNR, 0.45), SHOWS(FAR_NOISE, 0.35), SHOWS(HOST_SNR, 0.05),
		SHOWS(FAR_HOST_SNR, 0.05), SHOWS(MEDIA_CLEAN, 0.03), SHOWS(RX_DARK, 0.1),
		SHOWS(RX_DARK_ALL, 0.08), SHOWS(REMOTE_FAULT, 0.4), SHOWS(STAYS_MUTE, 0.01),
		SHOWS(FAR_ERRORS, 0.75),
		CURED(REPLACE_CABLE, 0.95), CURED(RESEAT, 0.3),
		.outage_s = 3, .share_lasting = 0.15,
	},
	[CAUSE_LASER_WEAR] = {
		"laser-wear", "laser wear", SIDE_OPTIC, NEEDS_LIGHT,
		.prior = 0.025F, /* [set]: a low Tx monitor is in 2 of 32 faults that show */
		SHOWS(TX_FADE, 0.9), SHOWS(TX_STEP, 0.05), SHOWS(FAR_RX_LOW, 0.7), SHOWS(REMOTE_FAULT, 0.7),
		SHOWS(FAR_ERRORS, 0.8),
		SWAPPED(REPLACE_OPTIC),
		.outage_s = 2, .share_lasting = 0.1,
	},
	[CAUSE_LASER_DAMAGE] = {
		"laser-damage", "sudden laser damage", SIDE_OPTIC, NEEDS_LIGHT,
		.prior = 0.015F, /* the rest of those */
		SHOWS(TX_STEP, 0.87), SHOWS(TX_OFF, 0.1), SHOWS(FAR_RX_LOW, 0.7), SHOWS(REMOTE_FAULT, 0.7),
		SHOWS(FAR_ERRORS, 0.8),
		SWAPPED(REPLACE_OPTIC),
		.outage_s = 2, .share_lasting = 0.8,
	},
	[CAUSE_TRANSMITTER] = {
		"transmitter", "weak transmitter", SIDE_OPTIC, NEEDS_LIGHT,
		/* The far transmitter, as the far end would see it. */
		.prior = 0.16F,
		SHOWS(FAR_RX_LOW, 0.68), SHOWS(FAR_RX_LOW_ALL, 0.04), SHOWS(BOTH_WAYS, 0.02),
		SHOWS(FAR_NOISE, 0.65), SHOWS(HOST_SNR, 0.05), SHOWS(REMOTE_FAULT, 0.8),
		SHOWS(FAR_ERRORS, 0.8),
		SWAPPED(REPLACE_OPTIC), CURED(CLEAN, 0.15), CURED(RESEAT, 0.04),
		.outage_s = 2, .share_lasting = 0.1,
	},
	[CAUSE_RECEIVER] = {
		"receiver", "weak receiver", SIDE_OPTIC, NEEDS_LIGHT,
		/* The Rx monitor sits behind the optic's own face and lens. [set] has the receiving end
		 * at fault for 2 of 12 dark lanes, 1 of 9 weak ones, and 4 of 9 noisy ones. */
		.prior = 0.075F,
		SHOWS(RX_DARK, 0.27), SHOWS(RX_LOW, 0.25), SHOWS(RX_LOW_ALL, 0.04), SHOWS(BOTH_WAYS, 0.02),
		SHOWS(RX_DARK_ALL, 0.01), SHOWS(SNR, 0.75),
		SHOWS(NIC_ERRORS, 0.8), SHOWS(MEDIA_CLEAN, 0.03), /* its output to the NIC */
		SWAPPED(REPLACE_OPTIC), CURED(CLEAN, 0.15), CURED(RESEAT, 0.04),
		.outage_s = 2, .share_lasting = 0.1,
	},
	[CAUSE_OVERHEATING] = {
		"overheating", "overheating", SIDE_OPTIC, NEEDS_CHIPS,
		.prior = 0.015F, /* it takes a failed fan, or a blocked cage */
		/* Short of its rating, an optic that is already marginal may fail. */
		SHOWS(HOT, 0.8), SHOWS(WARM, 0.17), SHOWS(SNR, 0.6), SHOWS(HOST_SNR, 0.3),
		SHOWS(TX_FADE, 0.05), SHOWS(NIC_ERRORS, 0.5), SHOWS(TOGETHER, 0.2),
		SHOWS(FAR_ERRORS, 0.5),
		CURED(CHECK_HOST, 0.65), CURED(REPLACE_OPTIC, 0.35), CURED(RESEAT, 0.1),
		.outage_s = 4, .share_lasting = 0.1,
		.advised = DO_CHECK_HOST,
		.advice = "check the fans, the airflow and the cage's heat sink",
	},
	[CAUSE_LOW_POWER] = {
		"low-power", "optic held in low power", SIDE_HOST, NEEDS_CHIPS, .is_abrupt = true,
		.prior = 0.004F, /* a setting, which seldom changes on a host that has worked */
		SHOWS(LOW_POWER, 0.85), SHOWS(STAYS_MUTE, 0.1), SHOWS(TX_OFF, 0.3), SHOWS(RX_DARK_ALL, 0.3),
		CURED(CHECK_HOST, 0.8), CURED(RESEAT, 0.3),
		.outage_s = 15, .share_lasting = 0.5,
		.advised = DO_CHECK_HOST,
		.advice = "see whether the NIC keeps the optic in low power (ethtool --show-module)",
	},
	[CAUSE_FIRMWARE_FAULT] = {
		"firmware-fault", "firmware fault", SIDE_OPTIC, NEEDS_CHIPS,
		.prior = 0.025F, /* a part of the bad modules of [corropt] */
		/* A watchdog may restart it before it has said anything. */
		SHOWS(CRASHED, 0.45), SHOWS(STAYS_MUTE, 0.2), SHOWS(MUTE, 0.15), SHOWS(LOW_POWER, 0.1),
		SHOWS(GONE, 0.02), SHOWS(TX_OFF, 0.15), SHOWS(RX_DARK_ALL, 0.05),
		CURED(RESEAT, 0.6), CURED(REPLACE_OPTIC, 0.9),
		.outage_s = 15, .share_lasting = 0.3,
		.advised = DO_RESEAT,
		.advice = "reset or reseat the module, and ask its vendor for newer firmware",
	},
	[CAUSE_REMOVAL] = {
		"removal", "optic removed", SIDE_OPTIC, .is_abrupt = true,
		.prior = 0.02F, /* the loose modules of [corropt], and work that nobody announced */
		/* A cage is found empty only when it is next read. */
		SHOWS(GONE, 0.72), SHOWS(STAYS_MUTE, 0.15), SHOWS(MUTE, 0.1), SHOWS(RX_DARK_ALL, 0.05),
		SHOWS(LIKE_RESTART, 0.2),
		CURED(RESEAT, 0.9), CURED(REPLACE_OPTIC, 0.92),
		.outage_s = 90, .share_lasting = 0.4,
		.advised = DO_RESEAT,
		.advice = "push the module home until it latches, or record it with \"zfctl "
			  "maintenance\" if somebody took it out on purpose",
	},
	[CAUSE_HOST_LANES] = {
		"host-lanes", "electrical lanes", SIDE_HOST, .is_electrical = true,
		.prior = 0.04F, /* [set]: 5 of 47 have a bad electrical lane, at one of the two ends */
		/* The optic sees only the lanes that come from the NIC. */
		SHOWS(HOST_SNR, 0.6), SHOWS(MEDIA_CLEAN, 0.3), SHOWS(NIC_ERRORS, 0.5),
		SHOWS(REMOTE_FAULT, 0.4), SHOWS(CALIBRATION, 0.05),
		SHOWS(FAR_ERRORS, 0.5),
		CURED(RESEAT, 0.4), CURED(CHECK_HOST, 0.7), CURED(REPLACE_OPTIC, 0.3),
		.outage_s = 2, .share_lasting = 0.04,
		.advised = DO_CHECK_HOST,
		.advice = "look at the cage's contacts, and replace the NIC if they are clean",
	},
	[CAUSE_SUPPLY] = {
		"supply", "power supply", SIDE_HOST, NEEDS_CHIPS,
		.prior = 0.005F, /* a host that lacks power seldom gets as far as a link */
		SHOWS(VOLTAGE, 0.8), SHOWS(STAYS_MUTE, 0.08), SHOWS(MUTE, 0.04),
		SHOWS(CRASHED, 0.03), SHOWS(LOW_POWER, 0.03),
		SHOWS(TOGETHER, 0.4),
		CURED(CHECK_HOST, 0.85), CURED(REPLACE_OPTIC, 0.1),
		.outage_s = 5, .share_lasting = 0.05,
		.advised = DO_CHECK_HOST,
		.advice = "check the NIC's slot and auxiliary power, and that it is rated for this "
			  "module's power class",
	},
	[CAUSE_NIC_RESET] = {
		"nic-reset", "PCIe fault or NIC reset", SIDE_HOST,
		.prior = 0.03F, /* taken to be about as common as a crash of an optic's firmware */
		SHOWS(NIC_GONE, 0.6), SHOWS(COUNTERS_RESET, 0.15), SHOWS(CALIBRATION, 0.1),
		SHOWS(HOST_SILENT, 0.8), SHOWS(MUTE, 0.4), SHOWS(STAYS_MUTE, 0.02), SHOWS(TX_OFF, 0.05),
		SHOWS(TOGETHER, 0.3), /* the other port of the NIC */
		CURED(CHECK_HOST, 0.85), CURED(WAIT, 0.2),
		.outage_s = 12, .share_lasting = 0.1,
		.advised = DO_CHECK_HOST,
		.advice = "read the kernel log for PCIe errors and NIC resets, and reseat or update "
			  "the NIC",
	},
	[CAUSE_HOST_SOFTWARE] = {
		"host-software", "the driver or the BMC took the port down", SIDE_HOST, .is_abrupt = true,
		.prior = 0.015F, /* it takes a change of settings, or a queue that hangs */
		SHOWS(HOST_DID_IT, 0.8), SHOWS(TOGETHER, 0.2), /* not every NIC counts its PHY's downs */
		CURED(CHECK_HOST, 0.9), CURED(WAIT, 0.5),
		.outage_s = 1, .share_lasting = 0.02,
		.advised = DO_CHECK_HOST,
		.advice = "read the kernel log for a queue timeout, and see what changed XDP, traffic "
			  "classes or timestamping",
	},
	[CAUSE_PCIE_LINK] = {
		"pcie-link", "narrow or slow PCIe link", SIDE_HOST,
		.prior = 0.005F, /* it is measured, so the prior hardly matters */
		SHOWS(PCIE_SHORT, 0.99),
		CURED(CHECK_HOST, 0.9),
		.outage_s = 12, .share_lasting = 0.1,
		.advised = DO_CHECK_HOST,
		.advice = "reseat the NIC and its riser, and check the slot's width and speed in the BIOS",
	},
	[CAUSE_FEC_OFF] = {
		"fec-off", "FEC is off", SIDE_HOST,
		.prior = 0.005F, /* likewise */
		SHOWS(FEC_OFF, 0.99),
		CURED(CHECK_HOST, 0.8), CURED(CHECK_SWITCH, 0.5),
		.outage_s = 3, .share_lasting = 0.1,
		.advised = DO_CHECK_HOST,
		.advice = "switch FEC on (ethtool --set-fec), and on the switch's port too",
	},
	[CAUSE_FAR_LASER] = {
		"far-laser", "fading laser at the far end", SIDE_FAR_END, NEEDS_LIGHT,
		.prior = 0.04F, /* the wear and the damage of our own lasers together */
		SHOWS(FAR_TX_LOW, 0.93), SHOWS(FAR_TX_OFF, 0.04), SHOWS(RX_LOW, 0.5), SHOWS(RX_DARK, 0.3),
		SHOWS(RX_LOW_ALL, 0.1), SHOWS(RX_DARK_ALL, 0.04), SHOWS(SNR, 0.6), SHOWS(NIC_ERRORS, 0.8),
		SWAPPED(REPLACE_FAR_OPTIC),
		.outage_s = 2, .share_lasting = 0.1,
	},
	[CAUSE_FAR_TRANSMITTER] = {
		"far-transmitter", "weak transmitter at the far end", SIDE_FAR_END, NEEDS_LIGHT,
		/* A Tx monitor sits before the lens, the coupling and the optic's face. With it normal,
		 * [set] has the sending end at fault for 8 of 12 dark lanes, 8 of 9 weak ones, and 4 of
		 * 9 noisy ones. The other sources blame dirt more, so these figures give it half.
		 * One lens block serves both directions. */
		.prior = 0.16F,
		SHOWS(RX_LOW, 0.41), SHOWS(RX_DARK, 0.27), SHOWS(RX_LOW_ALL, 0.04), SHOWS(BOTH_WAYS, 0.02),
		SHOWS(RX_DARK_ALL, 0.005), SHOWS(SNR, 0.65), SHOWS(NIC_ERRORS, 0.8),
		SHOWS(FAR_HOST_SNR, 0.05), /* its own electrical input */
		SWAPPED(REPLACE_FAR_OPTIC), CURED(CLEAN, 0.15), CURED(RESEAT, 0.04),
		.outage_s = 2, .share_lasting = 0.1,
	},
	[CAUSE_FAR_RECEIVER] = {
		"far-receiver", "weak receiver at the far end", SIDE_FAR_END, NEEDS_LIGHT,
		/* Our receiver, as the far end would see it. */
		.prior = 0.075F,
		SHOWS(FAR_RX_LOW, 0.52), SHOWS(FAR_RX_LOW_ALL, 0.05), SHOWS(BOTH_WAYS, 0.02),
		SHOWS(FAR_NOISE, 0.75), SHOWS(REMOTE_FAULT, 0.8),
		SHOWS(FAR_ERRORS, 0.8),
		SWAPPED(REPLACE_FAR_OPTIC), CURED(CLEAN, 0.15), CURED(RESEAT, 0.04),
		.outage_s = 2, .share_lasting = 0.1,
	},
	[CAUSE_FAR_LANES] = {
		"far-lanes", "electrical lanes of the far end", SIDE_FAR_END, .is_electrical = true,
		.prior = 0.04F, /* as at our end */
		/* The far optic sends their errors on in a clean signal, so only a count shows them. */
		SHOWS(FAR_HOST_SNR, 0.6), SHOWS(SNR, 0.15), SHOWS(NIC_ERRORS, 0.5), SHOWS(REMOTE_FAULT, 0.4),
		SHOWS(FAR_ERRORS, 0.5),
		CURED(CHECK_SWITCH, 0.7), CURED(RESEAT, 0.3), CURED(REPLACE_FAR_OPTIC, 0.3),
		.outage_s = 2, .share_lasting = 0.04,
		.advised = DO_CHECK_SWITCH,
		.advice = "read the errors of the switch's port, and try another port",
	},
	[CAUSE_FAR_SHUTDOWN] = {
		"far-shutdown", "shutdown or restart of the far end", SIDE_FAR_END, .is_abrupt = true,
		.prior = 0.06F, /* a switch is upgraded or reconfigured a few times a year */
		/* Its lasers may stay on while only its chip restarts. */
		SHOWS(RX_DARK_ALL, 0.7), SHOWS(FAR_TX_OFF, 0.97), SHOWS(RX_DARK, 0.02), SHOWS(RX_LOW, 0.02),
		SHOWS(RX_LOW_ALL, 0.02), SHOWS(CAME_BACK, 0.4), SHOWS(LIKE_RESTART, 0.55),
		SHOWS(TOGETHER, 0.3), SHOWS(REMOTE_FAULT, 0.2),
		SHOWS(FAR_CLOSED, 0.5), /* a switch that crashes cannot say so */
		CURED(CHECK_SWITCH, 0.95), CURED(WAIT, 0.8),
		.outage_s = 90, .share_lasting = 0.2,
		.advised = DO_CHECK_SWITCH,
		.advice = "ask the switch whether its port was shut down, or it restarted",
	},
	[CAUSE_NO_MANAGER] = {
		"subnet-manager", "the fabric's subnet manager is missing", SIDE_FAR_END,
		.prior = 0.002F, /* it is measured, so the prior hardly matters */
		SHOWS(NO_MANAGER, 0.99),
		CURED(CHECK_SWITCH, 0.95), CURED(WAIT, 0.4),
		.outage_s = 60, .share_lasting = 0.3,
		.advised = DO_CHECK_SWITCH,
		.advice = "leave the link alone, and see that a subnet manager runs (sminfo) and "
			  "reaches this port",
	},
};
/* clang-format on */

const char *cause_name(enum cause cause)
{
	return signatures[cause].name;
}

enum cause cause_by_name(const char *name)
{
	enum cause cause = 0;

	while (cause < CAUSE_COUNT && !text_equal(cause_name(cause), name))
		cause++;
	return cause;
}

uint64_t suspect_by_name(const char *name)
{
	enum side side = code_by_name(&side_codes, name);

	if (side && side != SIDE_UNKNOWN)
		return SIDE_BIT(side);
	return cause_by_name(name) < CAUSE_COUNT ? UINT64_C(1) << cause_by_name(name) : 0;
}

enum side cause_side(enum cause cause, enum link_kind kind)
{
	const struct signature *signature = &signatures[cause];

	return kind_is_cable(kind) &&
			       (signature->side == SIDE_OPTIC || signature->needs == NEEDS_LIGHT)
		       ? SIDE_CABLE
		       : signature->side;
}

static double share_with(enum link_part part, enum link_kind kind)
{
	double copper = kind <= KIND_UNKNOWN ? COPPER_SHARE : kind >= KIND_ACTIVE_COPPER;

	switch (part) {
	case NEEDS_CONNECTORS:
		return kind == KIND_AOC ? 0 : 1 - copper;
	case NEEDS_LIGHT:
		return 1 - copper;
	case NEEDS_CHIPS:
		return kind != KIND_PASSIVE_COPPER;
	case NEEDS_COPPER:
		return copper;
	default:
		return 1;
	}
}

double cause_prior(enum cause cause, enum link_kind kind)
{
	const struct signature *signature = &signatures[cause];
	bool unretimed = kind == KIND_LINEAR || kind == KIND_PASSIVE_COPPER;

	return signature->prior * share_with(signature->needs, kind) *
	       (unretimed && signature->is_electrical ? UNRETIMED : 1);
}

enum repair_step step_on(enum repair_step step, enum link_kind kind)
{
	if (kind_is_cable(kind) && step >= DO_REPLACE_OPTIC && step <= DO_REPLACE_FAR_OPTIC)
		return DO_REPLACE_CABLE;
	return kind > KIND_UNKNOWN && !kind_is_cable(kind) && step == DO_REPLACE_CABLE
		       ? DO_REPLACE_FIBER
		       : step;
}

double cure_chance(enum cause cause, enum repair_step step, enum link_kind kind)
{
	double chance = CURED_BY_CHANCE;

	for (enum repair_step same = DO_CLEAN; same < DO_COUNT; same++)
		if (step_on(same, kind) == step_on(step, kind) &&
		    (same != DO_CLEAN || !kind_is_cable(kind)))
			chance = fmax(chance, signatures[cause].cured_by[same]);
	return chance;
}

double lasting_chance(enum cause cause)
{
	return 1 - signatures[cause].cured_by[DO_WAIT];
}
