// SPDX-License-Identifier: GPL-2.0-or-later
/* The request to blink lasts as long as the blinking, so zfctl makes it, and not the daemon. */
#include <glob.h>
#include <libgen.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "command.h"
#include "model/infiniband.h"
#include "zfctl/render/readings.h"
#include "zfctl/render/verdict.h"

#define USUAL_LENGTH (30 * SECOND)

static struct safe_text first_line(const char *path)
{
	CLEANUP(fclose) FILE *file = fopen(path, "re");
	char line[128];

	if (!file || !fgets(line, sizeof(line), file))
		return (struct safe_text){ "" };
	return safe_format("%.*s", (int)strcspn(line, "\n"), line);
}

/* The firmware's name for the slot. A NIC behind a bridge is in the slot nearest to it. */
static struct safe_text find_slot(const char *name)
{
	struct rdma_device_name rdma = rdma_device_of(name);
	CLEANUP(free)
	char *link = rdma.text[0] ? must_format("/sys/class/infiniband/%s/device", rdma.text)
				  : must_format("/sys/class/net/%s/device", name);
	CLEANUP(free) char *device = realpath(link, NULL);
	struct safe_text slot = { "" };
	const char *nearest = device;
	glob_t slots;

	if (!device || glob("/sys/bus/pci/slots/*/address", 0, NULL, &slots) != 0)
		return slot;
	for (size_t i = 0; i < slots.gl_pathc; i++) {
		struct safe_text address = first_line(slots.gl_pathv[i]);
		const char *at = address.text[0] ? strstr(nearest, address.text) : NULL;

		if (at && at[strlen(address.text)] == '.') {
			nearest = at;
			TEXT_COPY(slot.text, basename(dirname(slots.gl_pathv[i])));
		}
	}
	globfree(&slots);
	return slot;
}

static int blink(const char *name, int64_t length, struct error *error)
{
	CLEANUP(close) int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ethtool_value value = { .cmd = ETHTOOL_PHYS_ID, .data = length / SECOND };
	struct ifreq request = { .ifr_data = (void *)&value };

	TEXT_COPY(request.ifr_name, name);
	if (fd >= 0 && ioctl(fd, SIOCETHTOOL, &request) == 0)
		return 0;
	return error_set(error, negative_errno(), "%s does not blink: %s", name,
			 errno == EOPNOTSUPP ? "its driver cannot"
			 : errno == EPERM    ? "that needs root"
			 : errno == EBUSY
				 ? "the kernel blinks one port at a time, and one is blinking"
				 : strerror(errno));
}

static int run(struct invocation *invocation)
{
	CLEANUP(json_decref) json_t *place = must(json_object());
	int64_t length = USUAL_LENGTH;
	CLIENT(client, invocation);

	client.result = option_duration(invocation, OPTION_FOR, HOUR, &length);

	const json_t *port = client_ask_port(&client, invocation->operands[0]),
		     *module = json_object_get(port, "module");
	const char *name = json_get_text(port, "port") ?: "";
	/* In another namespace, the same name is another device. */
	bool here = !json_object_get(port, "netns") &&
		    if_nametoindex(name) == json_get_integer(port, "ifindex", -1);

	if (client.result < 0)
		return client.result;
	json_put_text(place, "port", name);
	json_put_text(place, "port_id", json_get_text(port, "port_id"));
	json_put_text(place, "slot",
		      here || rdma_device_of(name).text[0] ? find_slot(name).text : NULL);
	json_put_text(place, "serial", json_get_text(module, "serial"));
	json_put(place, "neighbour", json_incref(json_object_get(port, "neighbour")));
	if (invocation->json) {
		json_print_line(place, stdout);
	} else {
		report_wrapped("Port", "%s (%s)", name, text_at(port, "port_id", "?").text);
		report_text("Slot", json_get_text(place, "slot") ?: "the firmware names none");
		report_text("Optic", identity_words(module).text);
		report_text("Far end",
			    *neighbour_words(port).text ? neighbour_words(port).text : "not known");
		report_text("Far optic",
			    identity_words(json_object_get(json_object_get(port, "far"), "module"))
				    .text);
		if (here)
			report_field("LED", "asked to blink for %s; Ctrl-C stops it",
				     duration_format(length).text);
	}
	(void)fflush(stdout);
	return here ? blink(name, length, &invocation->error)
		    : error_set(&invocation->error, -ENODEV,
				"%s does not blink: it is no network device in this namespace",
				name);
}

const struct command locate_command = {
	.name = "locate",
	.synopsis = "PORT [--for DURATION]",
	.summary = "Blink a port's LED, and print its slot and its far end",
	.help = "Blinking needs root, and does not disturb the link.\n\n"
		"  --for DURATION   from 1s to 1h; the default is 30s\n\n"
		"Example: sudo zfctl locate eth0 --for 5m\n",
	.options = TAKES(FOR),
	.fewest_operands = 1,
	.most_operands = 1,
	.run = run,
};
