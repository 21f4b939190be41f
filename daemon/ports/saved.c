// SPDX-License-Identifier: GPL-2.0-or-later
#include "ports/saved.h"

#include "base/text.h"
#include "ports/presence.h"

struct saved_key {
	char text[PORT_ID_SIZE + 8];
};

static struct saved_key key_of(const char *prefix, const char *id)
{
	struct saved_key key = { "" };

	TEXT_APPEND(key.text, "%s%s", prefix, id);
	return key;
}

const json_t *saved_of(const struct ports *ports, const char *id)
{
	return json_object_get(ports->recorder->saved, key_of(PORT_KEY_PREFIX, id).text);
}

bool saved_exists(const struct recorder *recorder, const char *id)
{
	return json_object_get(recorder->saved, key_of(PORT_KEY_PREFIX, id).text);
}

void saved_discard(const struct ports *ports, const char *id)
{
	json_object_del(ports->recorder->saved, key_of(PORT_KEY_PREFIX, id).text);
}

int64_t saved_last_heard(const struct ports *ports, const json_t *saved)
{
	int64_t alive = json_get_integer(ports->recorder->saved, "alive", 0);

	return MAX(json_get_integer(saved, "heard", 0),
		   json_get_flag(saved, "present") ? alive : 0);
}

void port_save(const struct port *port)
{
	json_t *saved = must(json_object());

	json_put_text(saved, "name", port->origin.port);
	json_put_text(saved, "first_name", port->first_name);
	json_put_text(saved, "rdma", port->first_rdma);
	json_put_text(saved, "boot_id", port->origin.boot_id);
	json_put_flag(saved, "present", port->present);
	json_put_flag(saved, "missing", port->absence.missing);
	json_put_flag(saved, "accepted", port->absence.accepted);
	json_put_flag(saved, "no_cable", port->no_cable);
	json_put_integer(saved, "ifindex", port->link.ifindex);
	json_put_integer(saved, "downs", port->link.downs);
	json_put_flag(saved, "up", port->link.up);
	json_put_flag(saved, "admin_up", port->link.admin_up);
	json_put_flag(saved, "planned", history_of(port)->planned);
	json_put_integer(saved, "down_us", history_of(port)->down_us);
	recorder_save(port->ports->recorder, key_of(PORT_KEY_PREFIX, port->origin.port_id).text,
		      saved);
}

void saved_delete(const struct ports *ports, const char *id)
{
	static const char *const prefixes[] = { PORT_KEY_PREFIX, FAR_KEY_PREFIX };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		struct saved_key key = key_of(prefixes[i], id);

		json_object_del(ports->recorder->saved, key.text);
		recorder_save(ports->recorder, key.text, json_null());
	}
}
