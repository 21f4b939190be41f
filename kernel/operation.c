// SPDX-License-Identifier: GPL-2.0-only
/* The named operations that write to a CMIS transceiver. Userspace chooses no address and no
 * value, none of them touches the data path, and all waiting is done with the locks released.
 */
#include <linux/ctype.h>
#include <linux/delay.h>

#include "zeroflap.h"

#define SETTLE_MS		10	/* any access may be refused so long after a write */
#define FREEZE_TIMEOUT_MS	1000
#define CDB_TIMEOUT_MS		5000
#define RELEASE_TRIES		5
#define WRITE_LEN		8	/* the most that every transceiver takes at once */

/* A register is its page and its offset. */
#define REG(page, offset)	((page) << 8 | (offset))
#define MODULE_STATE		REG(0x00, 3)
#define  STATE_MASK		GENMASK(3, 1)
#define  STATE_READY		0x06
#define CREDO_FEATURE		REG(0x00, 36)	/* to other vendors, a mask for their own flags */
#define  HAS_TELEMETRY		0x21
#define CDB_STATUS		REG(0x00, 37)
#define  CDB_BUSY		BIT(7)
#define  CDB_SUCCESS		0x01
#define VENDOR_NAME		REG(0x00, 129)
#define PAGES_ADVERTISED	REG(0x01, 142)
#define  HAS_VDM		BIT(6)
#define  HAS_DIAGNOSTICS	BIT(5)
#define TELEMETRY_VERSION	REG(0x01, 191)
#define  OCP_1_0		2	/* gives the same commands other meanings */
#define CDB_ADVERTISED		REG(0x01, 163)
#define  HAS_CDB		GENMASK(7, 6)
#define DIAGNOSTICS_ADVERTISED	REG(0x13, 130)
#define  HAS_SNR		GENMASK(5, 4)
#define DIAGNOSTICS_SELECTOR	REG(0x14, 128)
#define  SELECT_SNR		0x06
#define VDM_SAMPLES(group)	REG(0x24 + (group), 128)
#define VDM_GROUPS		REG(0x2f, 128)
#define  LAST_GROUP		GENMASK(1, 0)
#define VDM_CONTROL		REG(0x2f, 144)
#define VDM_STATUS		REG(0x2f, 145)
#define  VDM_FREEZE		BIT(7)	/* the request in one, done in the other */
#define CDB_COMMAND		REG(0x9f, 128)
#define CDB_LENGTHS		REG(0x9f, 130)
#define  CDB_HEAD_LEN		6
#define  CDB_PAYLOAD_MAX	3
#define CDB_REPLY		REG(0x9f, 134)
#define  CDB_REPLY_LEN		122

#define HISTOGRAM_MEDIA_SIDE	0x00
#define HISTOGRAM_CLEAR_START	0x02
#define CREDO_MEDIA_SIDE	0x01

struct session {
	struct zeroflap_port *port;
	struct zeroflap_capture *capture;
};

static struct zeroflap_range range_of(u16 reg, u8 length)
{
	return (struct zeroflap_range) { ZEROFLAP_I2C_MAIN, 0, reg >> 8, reg & 0xff, length };
}

static int get(struct session *s, u16 reg, u8 *data, u8 length)
{
	struct zeroflap_range range = range_of(reg, length);

	return zeroflap_driver_read(s->port, &range, data, &s->capture->held_ns);
}

static int set(struct session *s, u16 reg, u8 *data, u8 length)
{
	struct zeroflap_range range = range_of(reg, length);
	int err;

	err = zeroflap_driver_write(s->port, &range, data, &s->capture->held_ns);
	if (err != -EOPNOTSUPP)
		msleep(SETTLE_MS);
	return err;
}

static int keep(struct session *s, u16 reg, u8 length)
{
	struct zeroflap_range range = range_of(reg, length);

	return zeroflap_driver_capture(s->port, &range, s->capture);
}

static int require(struct session *s, u16 reg, u8 mask)
{
	u8 value;

	return get(s, reg, &value, 1) ?: (value & mask ? 0 : -EOPNOTSUPP);
}

/* A transceiver that is busy may refuse every access, so errors only mean "not yet". */
static int wait_for(struct session *s, u16 reg, bool (*done)(u8 value), unsigned int timeout_ms,
		    u8 *value)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(timeout_ms);
	unsigned int pause_ms = SETTLE_MS;

	for (;;) {
		int err = get(s, reg, value, 1);

		if (err == -ENODEV || (!err && done(*value)))
			return err;
		if (time_after(jiffies, deadline))
			return -ETIMEDOUT;
		msleep(pause_ms);
		pause_ms = min(2 * pause_ms, 200U);
	}
}

static bool frozen(u8 status)
{
	return status & VDM_FREEZE;
}

static int vdm_freeze(struct session *s)
{
	u8 groups, control, status, i;
	int err, release_err;

	err = require(s, PAGES_ADVERTISED, HAS_VDM) ?: get(s, VDM_GROUPS, &groups, 1) ?:
	      get(s, VDM_CONTROL, &control, 1);
	if (err)
		return err;

	control |= VDM_FREEZE;
	err = set(s, VDM_CONTROL, &control, 1);
	if (err == -EOPNOTSUPP)
		return err;
	if (!err)
		err = wait_for(s, VDM_STATUS, frozen, FREEZE_TIMEOUT_MS, &status);
	for (i = 0; !err && i <= (groups & LAST_GROUP); i++)
		err = keep(s, VDM_SAMPLES(i), ZEROFLAP_HALF_PAGE);

	/* Whatever went wrong, left frozen the statistics would go stale for every reader. */
	control &= ~VDM_FREEZE;
	for (i = 0; i < RELEASE_TRIES; i++) {
		release_err = set(s, VDM_CONTROL, &control, 1);
		if (!release_err || release_err == -ETIMEDOUT)
			break;
	}
	return err ?: release_err;
}

static int snr_select(struct session *s)
{
	u8 selector = SELECT_SNR;

	return require(s, PAGES_ADVERTISED, HAS_DIAGNOSTICS) ?:
	       require(s, DIAGNOSTICS_ADVERTISED, HAS_SNR) ?:
	       set(s, DIAGNOSTICS_SELECTOR, &selector, 1);
}

/* Some transceivers show 0 for a while before they show that they are busy. */
static bool cdb_finished(u8 status)
{
	return status && !(status & CDB_BUSY);
}

static int cdb_run(struct session *s, u16 command, const u8 *payload, u8 payload_len)
{
	u8 body[CDB_HEAD_LEN + CDB_PAYLOAD_MAX] = {};	/* from byte 130 */
	u8 length = payload_len ? CDB_HEAD_LEN + payload_len : 4;
	u8 id[] = { command >> 8, command & 0xff };
	u8 sum = id[0] + id[1] + payload_len;
	u8 status, i;
	int err;

	for (i = 0; i < payload_len; i++) {
		body[CDB_HEAD_LEN + i] = payload[i];
		sum += payload[i];
	}
	body[2] = payload_len;
	body[3] = ~sum;

	err = require(s, CDB_ADVERTISED, HAS_CDB) ?: get(s, CDB_STATUS, &status, 1);
	if (err)
		return err;
	if (status & CDB_BUSY)
		return -EBUSY;

	for (i = 0; !err && i < length; i += WRITE_LEN)
		err = set(s, CDB_LENGTHS + i, body + i, min(length - i, WRITE_LEN));
	if (err)
		return err;

	/* Writing the id starts the command, so it goes last. */
	err = set(s, CDB_COMMAND, id, sizeof(id)) ?:
	      wait_for(s, CDB_STATUS, cdb_finished, CDB_TIMEOUT_MS, &status) ?:
	      keep(s, CDB_STATUS, 1);
	if (err || status != CDB_SUCCESS)
		return err;
	return keep(s, CDB_REPLY, CDB_REPLY_LEN);
}

/* To another vendor's transceiver, the same command could mean anything. */
static int credo_telemetry(struct session *s, const struct zeroflap_order *order)
{
	u8 payload[] = { order->remote, CREDO_MEDIA_SIDE, order->lane - 1 };
	u8 vendor[sizeof("Credo")], feature, state, version;
	int err;

	err = get(s, VENDOR_NAME, vendor, sizeof(vendor)) ?: get(s, CREDO_FEATURE, &feature, 1) ?:
	      get(s, MODULE_STATE, &state, 1);
	if (err)
		return err;
	if (strncasecmp(vendor, "Credo", sizeof(vendor) - 1) ||
	    isalnum(vendor[sizeof(vendor) - 1]) || feature != HAS_TELEMETRY)
		return -EOPNOTSUPP;
	if ((state & STATE_MASK) != STATE_READY)
		return -EBUSY;
	err = get(s, TELEMETRY_VERSION, &version, 1);
	if (err)
		return err;
	if (version >= OCP_1_0)
		return -EOPNOTSUPP;
	return cdb_run(s, 0x8000, payload, sizeof(payload));
}

static int dispatch(struct session *s, const struct zeroflap_order *order)
{
	u8 payload[] = { order->data_path, HISTOGRAM_MEDIA_SIDE };

	switch (order->operation) {
	case ZEROFLAP_OPERATION_VDM_FREEZE:
		return vdm_freeze(s);
	case ZEROFLAP_OPERATION_SNR_SELECT:
		return snr_select(s);
	case ZEROFLAP_OPERATION_FIRMWARE_INFO:
		return cdb_run(s, 0x0100, NULL, 0);
	case ZEROFLAP_OPERATION_MONITOR_FEATURES:
		return cdb_run(s, 0x0042, NULL, 0);
	case ZEROFLAP_OPERATION_HISTOGRAM_START:
		payload[1] |= HISTOGRAM_CLEAR_START;
		return cdb_run(s, 0x0230, payload, sizeof(payload));
	case ZEROFLAP_OPERATION_HISTOGRAM_READ:
		return cdb_run(s, 0x0231, payload, sizeof(payload));
	case ZEROFLAP_OPERATION_CREDO_TELEMETRY:
		return credo_telemetry(s, order);
	}
	return -EINVAL;
}

int zeroflap_operation_run(struct zeroflap_port *port, const struct zeroflap_order *order,
			   struct zeroflap_capture *capture)
{
	struct session s = { .port = port, .capture = capture };
	u8 lower[3];
	int err;

	if (!mutex_trylock(&port->operation_lock))
		return -EBUSY;
	err = get(&s, REG(0x00, 0), lower, sizeof(lower));
	if (!err)
		err = zeroflap_is_paged_cmis(lower) ? dispatch(&s, order) : -EOPNOTSUPP;
	mutex_unlock(&port->operation_lock);
	return err;
}
