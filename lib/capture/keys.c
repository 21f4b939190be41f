// SPDX-License-Identifier: GPL-2.0-or-later
/* The keys that tools print. Case, spaces and punctuation differ between their versions and between
 * text and JSON, so only a key's letters and its first number are compared. */
#include <ctype.h>

#include "base/text.h"
#include "capture/block.h"
#include "model/counter_names.h"
#include "model/infiniband.h"

#define KEY_SIZE 72
#define MOST_SPELLINGS 20000

#define MLX TOOL(MLXLINK)
#define AMBER TOOL(AMBER)
#define NVIDIA (MLX | AMBER)
#define ETHTOOL TOOL(OPTIC)
#define JUNOS TOOL(JUNOS)
#define SONIC TOOL(SONIC)
#define ARISTA TOOL(ARISTA)
#define NXOS TOOL(NXOS)
#define LINK TOOL(LINK)
#define IBSTAT TOOL(IBSTAT)
#define SYSFS TOOL(SYSFS)
#define ANY_OPTIC (NVIDIA | ETHTOOL | JUNOS | SONIC | ARISTA | NXOS)

/* clang-format off */
#define MONITOR(name, tools, metric, unit_, ...) \
	{ name, tools, take_monitor, METRIC_##metric, .unit = UNIT_##unit_, __VA_ARGS__ }
#define FLAG(name, tools, flag) { name, tools, take_flag, .subject = FLAG_##flag }
#define COUNT(name, tools, metric) { name, tools, take_counter, .subject = METRIC_##metric }
#define KEY(name, tools, what, subject_) { name, tools, take_##what, .subject = (subject_) }
#define TRAITS(name, tools) { name, tools, take_traits, .may_repeat = true }

/* A monitor's key is also found with the name of a limit after it, and with a channel's number.
 * The name of a file in sysfs has a slash before it. */
static const struct key keys[] = {
	MONITOR("temperaturec", MLX, TEMPERATURE, C),
	MONITOR("temperature", AMBER | SONIC | ARISTA | NXOS, TEMPERATURE, C),
	MONITOR("temp", SONIC | ARISTA, TEMPERATURE, C),
	MONITOR("casetemperature", ARISTA, TEMPERATURE, C),
	MONITOR("moduletemperature", AMBER | ETHTOOL | JUNOS, TEMPERATURE, C),
	MONITOR("moduletemperaturemeasurement", ETHTOOL, TEMPERATURE, C),
	MONITOR("voltagemv", MLX, VOLTAGE, MV),
	MONITOR("voltage", ARISTA | NXOS, VOLTAGE, V),
	MONITOR("vcc", SONIC, VOLTAGE, V),
	MONITOR("modulevoltage", ETHTOOL | JUNOS, VOLTAGE, V),
	MONITOR("modulevoltagemeasurement", ETHTOOL, VOLTAGE, V),
	MONITOR("ambermodulevoltage", AMBER, VOLTAGE, MV),
	MONITOR("ambervoltage", AMBER, VOLTAGE, MV),
	MONITOR("biascurrentma", MLX, TX_BIAS, MA),
	MONITOR("laserbiascurrent", ETHTOOL | JUNOS, TX_BIAS, MA),
	MONITOR("lasertxbiascurrent", ETHTOOL, TX_BIAS, MA),
	MONITOR("txbias", AMBER | SONIC | ARISTA, TX_BIAS, MA),
	MONITOR("txbiascurrent", ARISTA, TX_BIAS, MA),
	MONITOR("current", ARISTA | NXOS, TX_BIAS, MA),
	MONITOR("txbiaslane#", AMBER, TX_BIAS, MA),
	MONITOR("tx#bias", SONIC, TX_BIAS, MA, .first = 1),
	MONITOR("txpowercurrentdbm", MLX, TX_POWER, DBM),
	MONITOR("laseroutputpower", ETHTOOL | JUNOS, TX_POWER, MW),
	MONITOR("lasertxpower", ETHTOOL, TX_POWER, MW),
	MONITOR("transmitavgopticalpower", ETHTOOL, TX_POWER, MW),
	MONITOR("txpower", AMBER | SONIC | ARISTA | NXOS, TX_POWER, DBM),
	MONITOR("opticaltxpower", ARISTA, TX_POWER, DBM),
	MONITOR("txpowerlane#", AMBER, TX_POWER, DBM),
	MONITOR("tx#power", SONIC, TX_POWER, DBM, .first = 1),
	MONITOR("rxpowercurrentdbm", MLX, RX_POWER, DBM),
	MONITOR("receiversignalaverageopticalpower", ETHTOOL | JUNOS, RX_POWER, MW),
	MONITOR("receiversignaloma", ETHTOOL, RX_POWER, MW),
	MONITOR("rcvrsignalavgopticalpower", ETHTOOL, RX_POWER, MW),
	MONITOR("laserrxpower", ETHTOOL | JUNOS, RX_POWER, MW),
	MONITOR("laserreceiverpower", JUNOS, RX_POWER, MW),
	MONITOR("rxpowervalue", ETHTOOL, RX_POWER, MW),
	MONITOR("rxpowervalues", ETHTOOL, RX_POWER, MW),
	MONITOR("rxpower", AMBER | SONIC | ARISTA | NXOS, RX_POWER, DBM),
	MONITOR("opticalrxpower", ARISTA, RX_POWER, DBM),
	MONITOR("rxpowerlane#", AMBER, RX_POWER, DBM),
	MONITOR("rx#power", SONIC, RX_POWER, DBM, .first = 1),
	MONITOR("snrmedialanesdb", MLX, MEDIA_SNR, DB),
	MONITOR("snrmedialane#", AMBER, MEDIA_SNR, DB),
	MONITOR("snrhostlanesdb", MLX, HOST_SNR, DB),
	MONITOR("snrhostlane#", AMBER, HOST_SNR, DB),

	FLAG("rxlosperlane", MLX, RX_LOS),
	FLAG("rxlos", AMBER, RX_LOS),
	FLAG("rxlossofsignal", ETHTOOL, RX_LOS),
	FLAG("rxlossofsignalalarm", JUNOS, RX_LOS),
	FLAG("rxcdrlolperlane", MLX, RX_LOL),
	FLAG("rxcdrlol", AMBER, RX_LOL),
	FLAG("rxlossoflock", ETHTOOL, RX_LOL),
	FLAG("rxcdrlossoflockalarm", JUNOS, RX_LOL),
	FLAG("txlosperlane", MLX, TX_LOS),
	FLAG("txlos", AMBER, TX_LOS),
	FLAG("txlossofsignal", ETHTOOL, TX_LOS),
	FLAG("txlossofsignalfunctionalityalarm", JUNOS, TX_LOS),
	FLAG("txcdrlolperlane", MLX, TX_LOL),
	FLAG("txcdrlol", AMBER, TX_LOL),
	FLAG("txlossoflock", ETHTOOL, TX_LOL),
	FLAG("txcdrlossoflockalarm", JUNOS, TX_LOL),
	FLAG("txfaultperlane", MLX, TX_FAULT),
	FLAG("txfault", AMBER | ETHTOOL, TX_FAULT),
	FLAG("txlaserfaultalarm", JUNOS, TX_FAULT),
	FLAG("txlaserdisabledalarm", JUNOS, TX_DISABLED),
	FLAG("txadaptiveeqfaultperlane", MLX, TX_EQ_FAULT),
	FLAG("txadaptiveeqfault", ETHTOOL, TX_EQ_FAULT),
	FLAG("txadeqfault", AMBER, TX_EQ_FAULT),
	FLAG("modulefwfault", MLX, FIRMWARE_FAULT),
	FLAG("datapathfwfault", MLX, FIRMWARE_FAULT),
	FLAG("modfwfault", AMBER, FIRMWARE_FAULT),
	FLAG("dpfwfault", AMBER, FIRMWARE_FAULT),

	KEY("vendorname", NVIDIA | ETHTOOL | SONIC, optic_text, OPTIC_VENDOR),
	KEY("nameis", NXOS, optic_text, OPTIC_VENDOR),
	KEY("vendorpartnumber", MLX, optic_text, OPTIC_PART),
	KEY("vendorpn", ETHTOOL | SONIC, optic_text, OPTIC_PART),
	KEY("cablepn", AMBER, optic_text, OPTIC_PART),
	KEY("partnumberis", NXOS, optic_text, OPTIC_PART),
	KEY("vendorserialnumber", MLX, optic_text, OPTIC_SERIAL),
	KEY("vendorsn", ETHTOOL | SONIC | ARISTA, optic_text, OPTIC_SERIAL),
	KEY("cablesn", AMBER, optic_text, OPTIC_SERIAL),
	KEY("serialnumberis", NXOS, optic_text, OPTIC_SERIAL),
	KEY("rev", MLX, optic_text, OPTIC_REVISION),
	KEY("vendorrev", AMBER | ETHTOOL | SONIC, optic_text, OPTIC_REVISION),
	KEY("revisionis", NXOS, optic_text, OPTIC_REVISION),
	KEY("fwversion", MLX, optic_text, OPTIC_FIRMWARE),
	KEY("modulefwversion", AMBER, optic_text, OPTIC_FIRMWARE),
	KEY("activefirmware", SONIC, optic_text, OPTIC_FIRMWARE),
	KEY("activefirmwareversion", ETHTOOL, optic_text, OPTIC_FIRMWARE),
	KEY("firmwareversionis", NXOS, optic_text, OPTIC_FIRMWARE),
	KEY("identifier", MLX | ETHTOOL | SONIC, form, 0),
	KEY("identifierdescription", ETHTOOL, form, 0),
	KEY("cableidentifier", AMBER, form, 0),
	KEY("typeis", NXOS, form, 0),
	KEY("modulestate", MLX | ETHTOOL, optic_state, 0),
	KEY("modulestatedescription", ETHTOOL, optic_state, 0),
	KEY("modulest", AMBER, optic_state, 0),
	KEY("modulefaultcause", ETHTOOL, optic_fault, 0),
	KEY("modulefaultcausedescription", ETHTOOL, optic_fault, 0),
	KEY("medialanecount", SONIC, media_lanes, 0),
	KEY("medialanecountis", NXOS, media_lanes, 0),
	KEY("modulelanesused", AMBER, lanes_used, 0),
	KEY("lineardirectdrive", NVIDIA, traits, TRAIT_LINEAR),
	TRAITS("cabletype", NVIDIA),
	TRAITS("cabletechnology", NVIDIA),
	TRAITS("compliance", MLX),
	TRAITS("activesetmediacompliancecode", NVIDIA),
	TRAITS("extethernetcompliancecode", AMBER),
	TRAITS("connector", ETHTOOL | SONIC),
	TRAITS("connectordescription", ETHTOOL),
	TRAITS("transceivertype", ETHTOOL),
	TRAITS("transmittertechnology", ETHTOOL),
	TRAITS("transmittertechnologydescription", ETHTOOL),
	TRAITS("mediainterfacetechnology", SONIC),
	TRAITS("extendedspecificationcompliance", SONIC),
	TRAITS("mediatype", ARISTA),
	TRAITS("transceiveris", NXOS),
	TRAITS("mediainterfaceadvertisingcodeis", NXOS),

	KEY("state", MLX | IBSTAT, state, 0),
	KEY("/state", SYSFS, state, 0),
	KEY("phymanagerstate", AMBER, state, 0),
	KEY("physicalstate", MLX | IBSTAT, physical_state, 0),
	KEY("physstate", IBSTAT, physical_state, 0),
	KEY("/physstate", SYSFS, physical_state, 0),
	KEY("linkdetected", LINK, carrier, 0),
	KEY("/operstate", SYSFS, carrier, 0),
	KEY("/flags", SYSFS, netdev_flags, 0),
	KEY("linklayer", IBSTAT, layer, 0),
	KEY("/linklayer", SYSFS, layer, 0),
	KEY("protocol", AMBER, layer, 0),
	KEY("enabledlinkspeedext", MLX, ethernet, 0),
	KEY("ethernetprotocolactive", AMBER, ethernet, 0),
	KEY("speed", MLX | LINK, speed, 1),
	KEY("speedgbs", AMBER, speed, 1000),
	KEY("rate", IBSTAT, speed, 1000),
	KEY("/rate", SYSFS, speed, 1000),
	KEY("/speed", SYSFS, speed, 1),
	KEY("width", MLX, width, 0),
	KEY("linkwidthactive", AMBER, width, 0),
	KEY("lanes", LINK, width, 0),
	KEY("fec", MLX, fec, 0),
	KEY("activefec", AMBER, fec, 0),
	KEY("activefecencoding", TOOL(FEC), fec, 0),
	KEY("activefecencodings", TOOL(FEC), fec, 0),
	KEY("active", TOOL(FEC), fec, 0),
	KEY("loopbackmode", NVIDIA, loopback, 0),
	KEY("timestamp", AMBER, time, 0),
	KEY("driver", LINK, nic_text, NIC_DRIVER),
	KEY("firmwareversion", MLX | LINK | IBSTAT, nic_text, NIC_FIRMWARE),
	KEY("devicefwversion", AMBER, nic_text, NIC_FIRMWARE),
	KEY("/fwver", SYSFS, nic_text, NIC_FIRMWARE),
	KEY("/boardid", SYSFS, nic_text, NIC_BOARD),
	KEY("catype", IBSTAT, nic_text, NIC_BOARD),
	KEY("portguid", IBSTAT, nic_text, NIC_IDENTITY),
	KEY("ambernodeguid", AMBER, nic_text, NIC_IDENTITY),
	KEY("macaddress", AMBER, nic_text, NIC_IDENTITY),
	KEY("portnumber", AMBER, nic_text, NIC_IDENTITY),
	KEY("devicedescription", AMBER, nic_text, NIC_NAME),
	KEY("businfo", LINK, nic_text, NIC_NAME),
	KEY("ifname", LINK | TOOL(FEC), nic_text, NIC_NAME),
	KEY("linkwidthactiveenabled", MLX, pcie_width, PCIE_NOW),
	KEY("linkspeedactiveenabled", MLX, pcie_speed, PCIE_NOW),
	KEY("/currentlinkwidth", SYSFS, pcie_width, PCIE_NOW),
	KEY("/currentlinkspeed", SYSFS, pcie_speed, PCIE_NOW),
	KEY("/maxlinkwidth", SYSFS, pcie_width, PCIE_MOST),
	KEY("/maxlinkspeed", SYSFS, pcie_speed, PCIE_MOST),
	KEY("/slotmaxlinkwidth", SYSFS, pcie_width, PCIE_SLOT),
	KEY("/slotmaxlinkspeed", SYSFS, pcie_speed, PCIE_SLOT),

	KEY("statusopcode", MLX, firmware, KEY_STATUS),
	KEY("advancedstatusopcode", AMBER, firmware, KEY_STATUS),
	KEY("recommendation", MLX, firmware, KEY_ADVICE),
	KEY("statusmessage", AMBER, firmware, KEY_ADVICE),
	KEY("downblame", AMBER, firmware, KEY_BLAME),
	KEY("localreasonopcode", AMBER, firmware, KEY_LOCAL),
	KEY("remotereasonopcode", AMBER, firmware, KEY_REMOTE),
	KEY("e#ereasonopcode", AMBER, firmware, KEY_COMBINED),

	KEY("timesincelastclearmin", NVIDIA, total, TOTAL_MINUTES),
	KEY("effectivephysicalerrors", MLX, total, TOTAL_EFFECTIVE),
	KEY("effectiveerrors", AMBER, total, TOTAL_EFFECTIVE),
	KEY("effectivephysicalber", MLX, total, TOTAL_EFFECTIVE_BER),
	KEY("effectiveber", AMBER, total, TOTAL_EFFECTIVE_BER),
	KEY("symbolber", NVIDIA, total, TOTAL_SYMBOL_BER),
	MONITOR("rawphysicalber", MLX, FEC_BER, NONE),
	MONITOR("rawber", AMBER, FEC_BER, NONE),
	MONITOR("rawphysicalerrorsperlane", MLX, FEC_LANE_BITS, NONE),
	MONITOR("lastfom", MLX, EYE_GRADE, NONE),
	MONITOR("physicalgrade", MLX, EYE_GRADE, NONE),
	COUNT("rawerrorslane#", AMBER, FEC_LANE_BITS),
	COUNT("symbolerrors", NVIDIA, SYMBOL_ERRORS),
	COUNT("linkdowncounter", MLX, DOWN_EVENTS),
	COUNT("linkdown", AMBER, DOWN_EVENTS),
	COUNT("correctedbits", TOOL(FEC), FEC_BITS),
	COUNT("correctedblocks", TOOL(FEC), FEC_BLOCKS),
	COUNT("uncorrectableblocks", TOOL(FEC), FEC_LOST),
	MONITOR("correctedbitslanes", TOOL(FEC), FEC_LANE_BITS, NONE),
	/* The daemon has these from rtnetlink. */
	COUNT("rxcrcerrors", TOOL(STATS), CRC_ERRORS),
	COUNT("rxcrcerrorsnic", TOOL(STATS), CRC_ERRORS),
	COUNT("portrxcrcerrors", TOOL(STATS), CRC_ERRORS),
	{ "lane#", MLX | TOOL(FEC), take_fec_lane, .may_repeat = true },
	KEY("bin#", MLX | TOOL(FEC), bin, 0),
	KEY("bin#to", TOOL(FEC), bin, 0),
	KEY("hist#", AMBER, bin, 0),
	KEY("bin#lowvalue", AMBER, bin_start, 0),
};

/* How the keys begin that these tools print too, and that say nothing of a link's health. */
static const char *const useless[] = {
	/* mlxlink */
	"autonegotiation", "enabledlinkspeed", "supportedcablespeed", "groupopcode", "amberversion",
	"mftversion", "mstflintversion", "oui", "transferdistance", "attenuation", "wavelength",
	"digitaldiagnostic", "powerclass", "maxpower", "cdr", "losalarm", "ibcablewidth",
	"memorymaprev", "cablebreakout", "smflength", "cablerx", "cabletx", "datapathstate",
	"rxoutputvalid", "nominal", "rxpowertype", "manufacturingdate", "activesethost",
	"errorcoderesponse", "rawphysicalberperlane", "fommode", "initialfom", "uppergrades",
	"midgrades", "lowergrades", "heighteye", "phaseeye", "header", "serdestx", "timetolinkup",
	"rxprecoding", "txprecoding", "depthpcie", "mask",
	/* ethtool */
	"extendedidentifier", "transceivercodes", "encoding", "br", "rateidentifier", "length",
	"laserwavelength", "vendoroui", "option", "datecode", "opticaldiagnostics", "alarmwarning",
	"powerset", "poweroverride", "revisioncompliance", "cableassembly", "txcdr", "rxcdr", "lowpwr",
	"cleicode", "inactivefirmware", "cdb", "passivecu", "activecu", "major", "minor", "supported",
	"supports", "advertised", "linkpartner", "configuredfec", "config", "duplex", "phyad", "wakeon",
	"currentmessagelevel", "mdi", "version", "expansionrom", "correctedblockslanes",
	"uncorrectableblockslanes",
	/* ibstat and perfquery */
	"numberofports", "hardwareversion", "nodeguid", "systemimageguid", "baselid", "lmc", "smlid",
	"capabilitymask", "defaultgid", "portselect", "counterselect", "portxmit", "portrcv",
	"portunicast", "portmulticast", "excessivebuffer", "vl#dropped", "qp#dropped",
	/* switches */
	"activeapplication", "applicationadvertisement", "cmisrev", "extendedrateselect",
	"hostlanecount", "modulehardwarerev", "specificationcompliance", "vendordatecode",
	"requested", "txfrequency", "updatetime", "lastupdate", "cisco", "linklength",
	"maxmoduletemp", "minmoduletemp", "minoperational", "nearendlanes", "farendlane",
	"mediainterface", "advertisingcode", "hostelectrical", "transmitfaultcount", "narrowband",
	"unit",
};
/* These are the beginnings of other keys too. */
static const char *const useless_words[] = { "lane", "port", "type", "transceiver" };

static const struct {
	const char *name;
	enum limit limit;
} limits[] = {
	{ "highalarm", LIMIT_HIGH_ALARM }, { "lowalarm", LIMIT_LOW_ALARM },
	{ "highwarning", LIMIT_HIGH_WARNING }, { "lowwarning", LIMIT_LOW_WARNING },
	{ "highwarn", LIMIT_HIGH_WARNING }, { "lowwarn", LIMIT_LOW_WARNING },
	{ "highth", LIMIT_HIGH_ALARM }, { "lowth", LIMIT_LOW_ALARM },
	{ "hial", LIMIT_HIGH_ALARM }, { "loal", LIMIT_LOW_ALARM },
	{ "hiwar", LIMIT_HIGH_WARNING }, { "lowar", LIMIT_LOW_WARNING },
};
/* clang-format on */

/* Its letters and digits, in lower case. False if there are none, or too many. */
static bool simplify(const char *text, size_t length, char out[KEY_SIZE])
{
	size_t used = 0;

	for (size_t at = 0; at < length && used < KEY_SIZE; at++) {
		char letter = (char)(text[at] | 0x20);

		if (letter >= 'a' && letter <= 'z')
			out[used++] = letter;
		else if ((text[at] >= '0' && text[at] <= '9') || (text[at] == '/' && !at))
			out[used++] = text[at];
	}
	out[MIN(used, KEY_SIZE - 1)] = '\0';
	return used && used < KEY_SIZE;
}

/* Puts # for the first number, which it returns, and drops any other. -1 if there is none. */
static int lift_number(char *name)
{
	int number = -1;
	char *out = name;

	for (char *at = name; *at;) {
		if (!isdigit((unsigned char)*at)) {
			*out++ = *at++;
			continue;
		}

		long value = strtol(at, &at, 10);

		if (number < 0) {
			number = (int)MIN(value, MAX_LANES + 1);
			*out++ = '#';
		}
	}
	*out = '\0';
	return number;
}

static void add_counter(struct key_index *index, struct key *key, const char *prefix,
			const char *name)
{
	char spelt[KEY_SIZE], simple[KEY_SIZE];
	int plain = (int)strcspn(name, "[");

	/* "rx_prio[0-7]_pause" stands for the sum of all that it matches. */
	snprintf(spelt, sizeof(spelt), "%s%.*s%s%s", prefix, plain, name, name[plain] ? "0" : "",
		 strchrnul(name, ']'));
	(void)simplify(spelt, strlen(spelt), simple);
	if (name[plain])
		(void)lift_number(simple);
	key->take = name[plain] ? take_counter_part : take_counter;
	map_obtain(&index->keys, simple)->value = key;
}

static void index_keys(struct key_index *index)
{
	struct key *key = index->counters =
		must_calloc(counter_name_count + (size_t)2 * IB_COUNTERS, sizeof(*key));

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		map_obtain(&index->keys, keys[i].name)->value = (void *)&keys[i];
	for (size_t i = 0; i < counter_name_count; i++, key++) {
		const struct counter_name *counter = &counter_names[i];

		*key = (struct key){ .tools = counter->place == ETHTOOL_S ? TOOL(STATS) : SYSFS,
				     .subject = counter->metric,
				     .first = counter->element };
		add_counter(index, key, counter->place == ETHTOOL_S ? "" : "/", counter->name);
	}
	for (int i = 0; i < IB_COUNTERS; i++, key += 2) {
		key[0] = (struct key){ .tools = SYSFS, .subject = ib_counters[i].metric };
		key[1] = (struct key){ .tools = TOOL(PERFQUERY) | NVIDIA,
				       .subject = ib_counters[i].metric };
		add_counter(index, &key[0], "/", ib_counters[i].file);
		add_counter(index, &key[1], "", ib_counters[i].field);
	}
}

static bool cut_ending(char *name, const char *ending)
{
	size_t length = strlen(name), size = strlen(ending);

	if (length <= size || strcmp(name + length - size, ending) != 0)
		return false;
	name[length - size] = '\0';
	return true;
}

/* As "Laser bias current high alarm (Chan 1)" or "RxPowerLowWarning". */
static struct entry find_with_endings(const struct key_index *index, char *name, int number)
{
	struct entry entry = { .number = -1, .limit = -1 };

	if (cut_ending(name, "channel#") || cut_ending(name, "chan#"))
		entry.number = MAX(number - 1, 0);
	(void)cut_ending(name, "threshold");
	for (size_t i = 0; i < ARRAY_SIZE(limits) && entry.limit < 0; i++)
		if (cut_ending(name, limits[i].name))
			entry.limit = limits[i].limit;
	entry.key = map_get(&index->keys, name);
	if (entry.key && entry.key->take != take_monitor)
		entry.key = NULL;
	return entry;
}

static bool is_useless(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(useless); i++)
		if (*name == *useless[i] && !strncmp(name, useless[i], strlen(useless[i])))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(useless_words); i++)
		if (text_equal(name, useless_words[i]))
			return true;
	return false;
}

static struct entry look_up(const struct key_index *index, char *name)
{
	static const struct key of_no_use = { .name = "" };
	struct entry entry = { map_get(&index->keys, name), -1, -1, NULL };

	if (entry.key)
		return entry;

	int number = lift_number(name);

	entry.key = map_get(&index->keys, name);
	if (entry.key) {
		entry.number = MAX(number - (int)entry.key->first, 0);
		return entry;
	}

	bool may_be_useless = is_useless(name);

	entry = find_with_endings(index, name, number);
	entry.key = entry.key ?: may_be_useless ? &of_no_use : NULL;
	return entry;
}

struct spelling *key_find(struct key_index *index, const char *text, size_t length)
{
	char name[KEY_SIZE];

	index->spare = (struct spelling){};
	if (!simplify(text, length, name))
		return &index->spare;

	struct spelling *spelling = map_get(&index->spellings, name);

	if (spelling)
		return spelling;
	if (!index->counters)
		index_keys(index);
	if (index->spellings.count == MOST_SPELLINGS)
		map_clear(&index->spellings, free);
	spelling = map_obtain_zeroed(&index->spellings, name, sizeof(*spelling));
	spelling->entry = look_up(index, name);
	return spelling;
}

void key_index_clear(struct key_index *index)
{
	map_clear(&index->keys, NULL);
	map_clear(&index->spellings, free);
	free(TAKE(index->counters));
}
