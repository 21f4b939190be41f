// SPDX-License-Identifier: GPL-2.0-or-later
/* The lines with which tools begin a port or a lane, and the paths that grep prints of sysfs. */
#include <ctype.h>

#include "base/text.h"
#include "capture/reader.h"

#define DIGITS "0123456789"
#define NAME_ENDS ":'" BLANKS

static const char *after(const char *line, const char *start)
{
	return (*line | 0x20) == (*start | 0x20) && starts_with(line, start) ? line + strlen(start)
									     : NULL;
}

static bool is_in(const struct reader *reader, unsigned tools)
{
	return reader->block.capture && reader->block.capture->tools & tools;
}

static void begin_named(struct reader *reader, unsigned tools, const char *name)
{
	struct port_names names = {};

	/* The name of a Junos channel has a colon in it. */
	names_take(&names, name, strcspn(name, tools == TOOL(JUNOS) ? BLANKS : NAME_ENDS));
	reader_begin(reader, tools, &names);
}

static void begin_rdma(struct reader *reader, const char *name, long port)
{
	struct port_names names = {};

	name += strspn(name, NAME_ENDS);
	names_take_rdma(&names, name, strcspn(name, "/" NAME_ENDS), port);
	reader_begin(reader, TOOL(IBSTAT), &names);
}

/* ibstat's "Port 2:" is of the device that it named last. */
static void begin_next_port(struct reader *reader, long port)
{
	char name[PORT_NAME_SIZE];

	TEXT_COPY(name, reader->block.capture->names.rdma);
	if (reader->block.capture->ib_logical || port > 1)
		begin_rdma(reader, name, port);
}

/* "# Port extended counters: Lid 2052 port 1 (CapMask: 0x5300)" */
static void begin_perfquery(struct reader *reader, const char *lid)
{
	struct port_names names = {};
	const char *port = strstr(lid, " port ");

	if (names_are_empty(&reader->names))
		TEXT_APPEND(names.netdev, "lid%ld/%ld", strtol(lid, NULL, 10),
			    port ? strtol(port + strlen(" port "), NULL, 10) : 1);
	reader_begin(reader, TOOL(PERFQUERY), &names);
}

static bool read_rdma_heading(struct reader *reader, const char *line)
{
	const char *rest;

	if ((rest = after(line, "CA '")) || (rest = after(line, "CA: '")))
		begin_rdma(reader, rest, 1);
	else if ((rest = after(line, "Infiniband device '")) && strstr(rest, " port "))
		begin_rdma(reader, rest,
			   strtol(strstr(rest, " port ") + strlen(" port "), NULL, 10));
	else if ((rest = after(line, "Port ")) && is_in(reader, TOOL(IBSTAT)) &&
		 text_equal(rest + strspn(rest, DIGITS), ":"))
		begin_next_port(reader, strtol(rest, NULL, 10));
	else if (after(line, "# Port ") && (rest = strstr(line, "counters: Lid ")))
		begin_perfquery(reader, rest + strlen("counters: Lid "));
	else
		return false;
	return true;
}

/* Junos counts from 0, as in "Lane 0", and NX-OS from 1, as in "Lane Number:1 Network Lane". */
static bool read_lane_heading(struct reader *reader, const char *line)
{
	const char *from_one = after(line, "Lane Number:"),
		   *number = from_one ?: after(line, "Lane ");
	unsigned tools = from_one ? TOOL(NXOS) : TOOL(JUNOS);
	char *end;

	if (!number || !isdigit((unsigned char)number[strspn(number, BLANKS)]))
		return false;

	long lane = strtol(number, &end, 10);

	if (!from_one && *end)
		return false;
	if (!is_in(reader, tools))
		reader_begin(reader, tools, NULL);
	reader->block.capture->tools = tools;
	reader->block.lane = CLAMP(lane, !!from_one, MAX_LANES - 2) + !from_one;
	return true;
}

bool read_tool_heading(struct reader *reader, const char *line)
{
	const char *rest;

	if (after(line, "NIC statistics:")) {
		reader_begin(reader, TOOL(STATS), NULL);
	} else if ((rest = after(line, "FEC parameters for "))) {
		begin_named(reader, TOOL(FEC), rest);
	} else if ((rest = after(line, "Settings for "))) {
		begin_named(reader, TOOL(LINK), rest);
	} else if ((rest = after(line, "Physical interface: "))) {
		begin_named(reader, TOOL(JUNOS), rest);
	} else if (after(line, "Eth") && (rest = strstr(line, ": SFP EEPROM "))) {
		begin_named(reader, TOOL(SONIC), line);
		reader->block.traits = strcasestr(rest, "not detected") ? TRAIT_NONE : 0;
	} else {
		return read_rdma_heading(reader, line) || read_lane_heading(reader, line);
	}
	return true;
}

/* The name of the folder after `kind`, as "mlx5_0" after "infiniband/". */
static const char *folder_after(const char *path, const char *end, const char *kind)
{
	const char *at = memmem(path, end - path, kind, strlen(kind));

	return at ? at + strlen(kind) : NULL;
}

static bool find_sysfs_names(const char *path, const char *end, struct port_names *names)
{
	const char *ports = folder_after(path, end, "/ports/");
	const char *rdma = folder_after(path, end, "infiniband/");
	const char *netdev = folder_after(path, end, "/net/");

	path += starts_with(path, "./") ? 2 : 0;
	if (!rdma && !netdev && *path != '/' &&
	    (ports == path + strcspn(path, "/") + strlen("/ports/") ||
	     word_is_device(path, strcspn(path, "/"))))
		rdma = path;
	if (netdev && (!rdma || netdev < rdma))
		(void)text_escape(names->netdev, sizeof(names->netdev), netdev,
				  strcspn(netdev, "/"));
	else if (rdma)
		names_take_rdma(names, rdma, strcspn(rdma, "/"),
				ports ? strtol(ports, NULL, 10) : 1);
	return !names_are_empty(names);
}

/* "/sys/class/infiniband/mlx5_0/ports/1/counters/symbol_error:0", also from that folder. */
bool read_sysfs(struct reader *reader)
{
	const char *line = reader->line->text, *name = NULL, *colon = line;
	struct port_names names = {};
	char key[80];

	/* The path may have a PCI address in it, with colons of its own. */
	for (; *colon && !strchr(BLANKS, *colon); colon++) {
		name = *colon == '/' ? colon : name;
		if (*colon == ':' && name && !starts_with(name, "/pci0") &&
		    strspn(name + 1, DIGITS "abcdef") < 4)
			break;
	}
	if (*colon != ':' || !find_sysfs_names(line, name + 1, &names))
		return false;
	snprintf(key, sizeof(key), "%s%.*s",
		 memmem(line, name - line, "device/..", 9) ? "/slot" : "", (int)(colon - name),
		 name);

	struct spelling *spelling = key_find(&reader->pastes->keys, key, strlen(key));
	const struct capture *capture = reader->block.capture;

	/* Folders such as power/ have files of the same names. */
	if (!spelling->entry.key || !spelling->entry.key->take ||
	    memmem(line, name - line, "/power", 6) || memmem(line, name - line, "/cc_params", 10))
		return true;
	if (!capture || capture->tools != TOOL(SYSFS) ||
	    memcmp(&names, &capture->names, sizeof(names)) != 0 ||
	    spelling->block == reader->pastes->blocks)
		reader_begin(reader, TOOL(SYSFS), &names);
	if (!reader_take(reader, spelling, colon + 1 + strspn(colon + 1, BLANKS)))
		pastes_pass_over(reader->pastes, reader->line);
	return true;
}
