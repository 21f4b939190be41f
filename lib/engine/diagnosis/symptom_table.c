// SPDX-License-Identifier: GPL-2.0-or-later
/* How symptoms bear on each other. One fault has many, and to count each of them as news would make
 * a verdict far too sure. */
#include "base/text.h"
#include "engine/diagnosis/signature.h"

#define S SYMPTOM

#define NIC SYMPTOMS(HOST_DID_IT, COUNTERS_RESET)
#define MODULE SYMPTOMS(THERMAL_SHUTDOWN, WARM)
#define HOST_LANES SYMPTOMS(HOST_SNR, HOST_SILENT)
#define LASERS SYMPTOMS(TX_STEP, TX_OFF)
#define LIGHT SYMPTOMS(BOTH_WAYS, FAR_RX_LOW)
#define SIGNAL SYMPTOMS(MPI, FAR_NOISE)
#define RETURN SYMPTOMS(CAME_BACK, LIKE_RESTART)

#define HEARD_BADLY SYMPTOMS(NIC_ERRORS, BAD_INBOUND)
#define SENT_BADLY SYMPTOMS(FAR_ERRORS, REMOTE_FAULT)

#define ERRORS (HEARD_BADLY | SENT_BADLY | S(RETRAINED))
#define NOISE (SYMPTOMS(SNR, FAR_NOISE) | S(FAR_HOST_SNR) | ERRORS)
#define OUTBOUND (OUTBOUND_SYMPTOMS | S(BOTH_WAYS) | S(FAR_NOISE) | SENT_BADLY)
#define STRAIN (HOST_LANES | LASERS | OUTBOUND | NOISE)
/* A module that has stopped working can report anything. */
#define HAVOC (STRAIN | S(RX_DARK_ALL) | RETURN)

/* clang-format off */
/* NOLINTBEGIN(misc-redundant-expression): the sets above overlap */
const struct symptom_info symptom_table[SYMPTOM_COUNT] = {
	[SYMPTOM_HOST_DID_IT] = { "host-did-it", NIC, S(HOST_SILENT) | S(TX_OFF) | S(RETRAINED) },
	[SYMPTOM_PCIE] = { "pcie-errors", NIC, S(GONE) | S(MUTE) | S(HOST_SILENT) | S(TX_OFF) | ERRORS,
			   SYMPTOM_NIC_GONE },
	[SYMPTOM_NIC_GONE] = { "nic-gone", NIC, MODULE | HAVOC },
	[SYMPTOM_PCIE_SHORT] = { "pcie-short", NIC },
	[SYMPTOM_FEC_OFF] = { "fec-off", NIC, ERRORS },
	/* It is a step of each link training, which a bad signal can fail too. */
	[SYMPTOM_CALIBRATION] = { "calibration", NIC, .stray = 0.002F },
	/* Somebody may have cleared them. */
	[SYMPTOM_COUNTERS_RESET] = { "counters-reset", NIC, .stray = 0.002F },

	[SYMPTOM_THERMAL_SHUTDOWN] = { "thermal-shutdown", MODULE, HAVOC | LIGHT, SYMPTOM_HOT },
	[SYMPTOM_POWER_BUDGET] = { "power-budget", MODULE, HAVOC | LIGHT, SYMPTOM_VOLTAGE },
	[SYMPTOM_GONE] = { "gone", MODULE, HAVOC | LIGHT },
	[SYMPTOM_VOLTAGE] = { "voltage", MODULE, HAVOC },
	[SYMPTOM_HOT] = { "hot", MODULE, STRAIN },
	[SYMPTOM_CRASHED] = { "crashed", MODULE, HAVOC },
	[SYMPTOM_LOW_POWER] = { "low-power", MODULE, HAVOC },
	[SYMPTOM_UNUSABLE] = { "unusable", MODULE, HAVOC, SYMPTOM_STAYS_MUTE },
	[SYMPTOM_STAYS_MUTE] = { "stays-mute", MODULE, HAVOC, .stray = 0.001F },
	/* An optic is often busy just after a down. */
	[SYMPTOM_MUTE] = { "mute", MODULE, .stray = 0.05F, .is_circumstance = true },
	/* Optics warm up with every job. */
	[SYMPTOM_WARM] = { "warm", MODULE, .stray = 0.03F, .is_circumstance = true },

	/* An optic switches off the laser of a lane that has no input. */
	[SYMPTOM_HOST_SNR] = { "host-snr", HOST_LANES, OUTBOUND | ERRORS },
	[SYMPTOM_HOST_LOL] = { "host-lol", HOST_LANES, S(TX_STEP) | OUTBOUND | ERRORS, SYMPTOM_HOST_SNR },
	[SYMPTOM_HOST_BER] = { "host-ber", HOST_LANES, OUTBOUND | ERRORS, SYMPTOM_HOST_SNR },
	[SYMPTOM_MEDIA_CLEAN] = { "media-clean", HOST_LANES, ERRORS, .stray = 0.002F },
	/* A NIC that retrains may stop its own transmitter. */
	[SYMPTOM_HOST_SILENT] = { "host-silent", HOST_LANES, S(TX_STEP) | S(TX_OFF) | OUTBOUND,
				  .stray = 0.2F, .is_circumstance = true },

	[SYMPTOM_TX_STEP] = { "tx-step", LASERS, OUTBOUND },
	[SYMPTOM_TX_FAULT] = { "tx-fault", LASERS, OUTBOUND, SYMPTOM_TX_STEP },
	[SYMPTOM_TX_FADE] = { "tx-fade", LASERS, OUTBOUND },
	[SYMPTOM_BIAS] = { "bias", LASERS, OUTBOUND, SYMPTOM_TX_FADE },
	[SYMPTOM_TX_OFF] = { "tx-off", LASERS, OUTBOUND, .stray = 0.002F },

	[SYMPTOM_RX_DARK_ALL] = { "rx-dark-all", 0, OUTBOUND | NOISE, .stray = 0.001F },
	[SYMPTOM_BOTH_WAYS] = { "both-ways", LIGHT, NOISE },
	[SYMPTOM_RX_LOW_ALL] = { "rx-low-all", LIGHT, NOISE },
	[SYMPTOM_RX_DARK] = { "rx-dark", LIGHT, NOISE },
	[SYMPTOM_RX_LOW] = { "rx-low", LIGHT, NOISE },
	[SYMPTOM_FAR_RX_LOW_ALL] = { "far-rx-low-all", LIGHT, OUTBOUND },
	[SYMPTOM_FAR_RX_LOW] = { "far-rx-low", LIGHT, OUTBOUND },

	[SYMPTOM_MPI] = { "mpi", SIGNAL, ERRORS },
	[SYMPTOM_SNR] = { "snr", SIGNAL, ERRORS },
	[SYMPTOM_RX_LOL] = { "rx-lol", SIGNAL, ERRORS, SYMPTOM_SNR },
	[SYMPTOM_MEDIA_BER] = { "media-ber", SIGNAL, ERRORS, SYMPTOM_SNR },
	[SYMPTOM_FAR_NOISE] = { "far-noise", SIGNAL, SENT_BADLY },

	[SYMPTOM_FAR_TX_OFF] = { "far-tx-off", FAR_LASER_SYMPTOMS, RETURN },
	[SYMPTOM_FAR_TX_LOW] = { "far-tx-low", FAR_LASER_SYMPTOMS },
	/* It follows the far temperature, which is mostly unknown. */
	[SYMPTOM_FAR_BIAS] = { "far-bias", FAR_LASER_SYMPTOMS, 0, SYMPTOM_FAR_TX_LOW, 0.08F },
	/* The weak ones may be those of another link. */
	[SYMPTOM_FAR_TX_UNEVEN] = { "far-tx-uneven", FAR_LASER_SYMPTOMS, 0, SYMPTOM_FAR_TX_LOW, 0.15F, true },
	[SYMPTOM_FAR_HOST_SNR] = { "far-host-snr", 0, ERRORS },
	[SYMPTOM_FAR_CLOSED] = { "far-closed", 0, ERRORS | RETURN, .stray = 0.002F },

	[SYMPTOM_NIC_ERRORS] = { "errors", HEARD_BADLY, .stray = 0.01F },
	/* Whatever stops the far end, our receiver may be the first to give up. */
	[SYMPTOM_BAD_INBOUND] = { "bad-inbound", HEARD_BADLY, 0, SYMPTOM_NIC_ERRORS, 0.1F },
	[SYMPTOM_FAR_ERRORS] = { "far-errors", SENT_BADLY, .stray = 0.01F },
	/* Whatever dropped the link, the far end may have noticed first. */
	[SYMPTOM_REMOTE_FAULT] = { "remote-fault", SENT_BADLY, .stray = 0.05F },
	/* The ports of a host share their subnet manager. */
	[SYMPTOM_NO_MANAGER] = { "no-manager", 0, RETURN | S(TOGETHER) },
	[SYMPTOM_CAME_BACK] = { "came-back", RETURN, .stray = 0.01F },
	/* Most faults of a link retrain within seconds, or stay down. */
	[SYMPTOM_LIKE_RESTART] = { "like-restart", RETURN, .stray = 0.02F },
	[SYMPTOM_TOGETHER] = { "together", .stray = 0.005F, .is_circumstance = true },
	/* Any retrain can latch these flags on all lanes. */
	[SYMPTOM_RETRAINED] = { "retrained", .stray = 0.5F, .is_circumstance = true },
};
/* NOLINTEND(misc-redundant-expression) */
/* clang-format on */

enum symptom symptom_by_name(const char *name)
{
	enum symptom symptom = 0;

	while (symptom < SYMPTOM_COUNT && !text_equal(symptom_table[symptom].name, name))
		symptom++;
	return symptom;
}
