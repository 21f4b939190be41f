// SPDX-License-Identifier: GPL-2.0-or-later
/* The reply of Review: for each port, what lib/timeline makes of its events and its telemetry. */
#include "timeline/review.h"

#include "base/text.h"
#include "store/stored_timeline.h"
#include "timeline/port_traits.h"
#include "timeline/slowness.h"

/* The last sample of a port that is no longer watched speaks for this long. */
#define SAMPLE_LIFE MINUTE
/* A port without a reading within this of each end of the period has "losses_unknown". */
#define READING_NEAR (5 * MINUTE)

/* What slows a link is judged for its port and the children of its split together. */
struct link_strain {
	struct strain_history history;
	const char *name, *part;
	json_t *review; /* of its port, or of its first child if the port was not there; borrowed */
	bool has_readings;
};

struct host_review {
	struct store *store;
	struct period period;
	const json_t *watched;
	int64_t now;

	json_t *ports;
	enum answer answer;
	enum trouble trouble;
	struct map links; /* a struct link_strain by id */
	struct map texts;
};

struct port_review {
	struct host_review *host;
	struct link_strain *link;
	bool is_first_of_link;
	struct strain_meter strain_meter;
	struct strain_history strain; /* only its minutes, which are the port's own */
	struct store *store;
	const char *port_id;
	struct review review;
	struct loss_meter meter;
	bool metrics[METRIC_COUNT];
	bool read_at_start, read_at_end;
	struct period lost_readings; /* zeroed unless some were stored, and then lost */
	bool is_child, is_absent;    /* by its last description */
	struct record *worst;	     /* health; may be NULL */
};

static void note_lost_readings(struct port_review *port, const struct record *record)
{
	if (record->type != RECORD_GAP || record->gap.lost != LOST_SAMPLES ||
	    !gap_is_of_storage(record))
		return;

	struct period lost = { record_since(record), record->at.wall };

	if (period_overlap(lost, port->review.period))
		port->lost_readings = period_clip(lost, port->review.period);
}

/* Each member's review sees the events of all, so the link keeps those that the first sees. */
static void note_traits(struct port_review *port, const struct record *record)
{
	struct map *texts = &port->host->texts;
	struct fact fact = fact_of(record);

	if (fact.time > port->review.period.until)
		return;
	if (record->type == RECORD_PORT) {
		CLEANUP(free) char *traits = port_traits_format(&record->port);

		fact.texts[FACT_DETAIL] = map_obtain(texts, traits)->key;
		if (fact.texts[FACT_PART])
			port->link->part = map_obtain(texts, fact.texts[FACT_PART])->key;
		if (fact.member == port->review.member)
			port->strain_meter.speed_mbps =
				record->port.speed_mbps ?: port->strain_meter.speed_mbps;
	}
	if (!fact.member && fact.texts[FACT_NAME])
		port->link->name = map_obtain(texts, fact.texts[FACT_NAME])->key;
	if (port->is_first_of_link)
		strain_history_note(&port->link->history, &fact);
}

static void on_event(void *context, const struct record *record)
{
	struct port_review *port = context;
	struct period period = port->review.period;

	note_traits(port, record);
	if (!text_equal(origin_key(&record->origin), port->port_id))
		return;
	note_lost_readings(port, record);
	if (record->type == RECORD_PORT) {
		port->is_child = record->port.parent;
		port->is_absent = record->port.link == LINK_ABSENT;
	}
	if (record->type != RECORD_HEALTH || record->at.wall > period.until)
		return;
	/* Of those from before the period, only the last holds in it. */
	if (record->at.wall < period.since)
		record_free(TAKE(port->worst));
	if (!record->health.unused &&
	    record->health.state > (port->worst ? port->worst->health.state : HEALTH_OK)) {
		record_free(port->worst);
		port->worst = record_copy(record);
	}
}

/* The ring's minutes, and whatever the ledger has that the ring does not. */
static struct cursor *select_minutes(const struct port_review *port, struct span all)
{
	const struct ring *ring = store_ring(port->store, port->port_id);
	struct span earlier = all, later = all;
	struct cursor *merge = merge_new();
	sqlite3 *db = port->store->db;

	if (ring) {
		earlier.before = MIN(tier_oldest_seq(&ring->minutes), ring_oldest_sample(ring));
		later.after = MAX(all.after, earlier.before - 1);
		merge_add(merge, ring_minutes(ring, all));
		merge_add(merge, ledger_blocks(db, port->port_id, RECORD_SAMPLE, later, true));
	}
	merge_add(merge, ledger_blocks(db, port->port_id, RECORD_SAMPLE, earlier, false));
	merge_add(merge, ledger_blocks(db, port->port_id, RECORD_MINUTE, all, false));
	merge->metrics = port->metrics;
	return merge;
}

/* They begin with a reading from before the period, however long ago the last one was. */
static struct cursor *select_readings(const struct port_review *port)
{
	int64_t since = port->review.period.since;

	for (int64_t back = READING_NEAR;; back *= 8) {
		struct span span = { 0, NEVER, MAX(since - back, 0), NEVER };
		CLEANUP(cursor_free) struct cursor *readings = select_minutes(port, span);
		const struct record *first = cursor_peek(readings);

		if ((first && first->at.wall < since - MINUTE) ||
		    since - back < MIN(port->review.timeline->watched.since, since) - MINUTE)
			return TAKE(readings);
	}
}

static void take_reading(struct port_review *port, const struct record *record)
{
	struct period period = port->review.period;
	struct loss loss;

	note_lost_readings(port, record);
	if (!record_is_telemetry(record))
		return;
	port->read_at_start |= llabs(record->at.wall - period.since) <= READING_NEAR;
	port->read_at_end |= llabs(record->at.wall - period.until) <= READING_NEAR;
	strain_meter_read(&port->strain_meter, record, &port->strain.minutes);
	if (loss_meter_read(&port->meter, record, &loss))
		review_add_loss(&port->review, &loss);
}

/* Samples are too many to read for a long period. They are needed only for a loss that lies near
 * an edge, a maintenance, a reset or an end of the period. */
static bool needs_samples(const struct port_review *port, const struct record *minute)
{
	struct loss_meter trial = port->meter;
	struct period period = port->review.period;
	struct loss loss;

	if (minute->type != RECORD_MINUTE || !loss_meter_read(&trial, minute, &loss))
		return false;
	loss.period.since -= MINUTE;
	return loss.period.since < period.since || loss.period.until > period.until ||
	       loss_judge(port->review.timeline, &loss) == LOSS_DOUBTFUL;
}

/* From the last sample of the minute before. */
static void take_samples_of(struct port_review *port, const struct record *minute)
{
	struct query query = { .port_id = port->port_id,
			       .samples = true,
			       .span = { MAX(port->meter.seq - 1, 0), minute->seq + 1,
					 port->meter.wall ?: minute->at.wall, NEVER } };
	CLEANUP(cursor_free) struct cursor *samples = query_cursor(port->store, &query);

	samples->metrics = port->metrics;
	for (struct record *record; (record = cursor_take(samples)); record_free(record))
		take_reading(port, record);
}

/* Up to the first that is past the period. */
static void take_readings(struct port_review *port, struct cursor *stolen)
{
	CLEANUP(cursor_free) struct cursor *readings = stolen;
	bool is_past = false;

	for (struct record *record; !is_past && (record = cursor_take(readings));
	     record_free(record)) {
		if (needs_samples(port, record))
			take_samples_of(port, record);
		take_reading(port, record);
		is_past =
			record_is_telemetry(record) && record->at.wall > port->review.period.until;
	}
}

static void add_losses(struct port_review *port)
{
	struct period period = port->review.period;

	for (size_t i = 0; i < LOSS_COUNTERS; i++)
		port->metrics[loss_metrics[i]] = true;
	strain_mark_metrics(port->metrics);
	take_readings(port, select_readings(port));
	/* The clock may have been set back into the period later on. */
	take_readings(port, select_minutes(port, (struct span){ port->meter.seq, NEVER,
								period.since, period.until }));
	/* The counters on both sides of a hole tell what was lost in it. */
	if (port->lost_readings.until && (!port->read_at_start || !port->read_at_end))
		gaps_add(
			&port->review.doubts,
			(struct gap){ port->lost_readings,
				      .why = "the readings that would show lost frames are lost" });
}

static json_t *losses_to_json(const double growth[LOSS_COUNTERS])
{
	json_t *object = must(json_object());

	for (size_t i = 0; i < LOSS_COUNTERS; i++)
		if (growth[i] > 0)
			json_put_number(object, metric_table[loss_metrics[i]].name, growth[i]);
	return object;
}

static json_t *own_incidents(const struct port_review *port)
{
	const struct review *review = &port->review;
	const struct down *first = review->downtime.first;
	/* An outage that began before the period belongs to an incident that did too. */
	int64_t since = MIN(review->period.since, first ? first->period.since : NEVER);
	struct query query = { .port_id = port->port_id,
			       .span = { 0, NEVER, since, review->period.until } };
	CLEANUP(json_decref) json_t *reply = query_incidents(port->store, &query, NULL);
	json_t *own = must(json_array()), *incident;
	size_t i;

	json_array_foreach(json_object_get(reply, "incidents"), i, incident)
		if (text_equal(json_get_text(incident, "port_id")
				       ?: json_get_text(incident, "port"),
			       port->port_id))
			json_array_append(own, incident);
	return own;
}

static json_t *port_to_json(const struct port_review *port, const char *name, enum answer answer)
{
	const struct review *review = &port->review;
	json_t *object = must(json_object());

	json_put_text(object, "port", name);
	json_put_text(object, "port_id", port->port_id);
	if (port->worst) {
		json_put_text(object, "worst_state",
			      code_name(&health_codes, port->worst->health.state));
		json_put(object, "reasons", json_incref(port->worst->health.reasons));
	}
	json_put_text(object, "maintenance_reason", review->maintenance_reason);
	json_put(object, "losses", losses_to_json(review->growth));
	json_put(object, "counted_losses", losses_to_json(review->counted));
	json_put_flag(object, "losses_unknown", !port->read_at_start || !port->read_at_end);
	json_put_integer(object, "flaps", review->downtime.flaps);
	json_put_integer(object, "planned_downs", review->planned_downs);
	json_put_number(object, "down_s", (double)review->downtime.down_us / SECOND);
	if (review->downtime.first) {
		json_put_time(object, "first_down", review->downtime.first->period.since);
		json_put_time(object, "last_down", review->downtime.last->period.since);
		json_put_flag(object, "overdue", !review->downtime.first->count);
	}
	json_put(object, "gaps", gaps_to_json(&review->gaps));
	json_put(object, "incidents", own_incidents(port));
	json_put_text(object, "answer", answer_name(answer));
	return object;
}

static bool was_there(const struct port_review *port, struct period covered)
{
	struct period period = port->review.period;

	if (covered.until >= period.since && covered.since <= period.until)
		return true;

	/* The records that would tell may be lost. */
	CLEANUP(cursor_free)
	struct cursor *gaps = ledger_events(port->store->db, port->port_id, "gap",
					    (struct span){ 0, NEVER, period.since, period.until });

	for (const struct record *gap; (gap = cursor_peek(gaps)); record_free(cursor_take(gaps)))
		if (gap->gap.lost != LOST_SAMPLES)
			return true;
	/* Part of an export may have a port's readings from before its first event. */
	return covered.until >= period.since &&
	       sql_integer(
		       port->store->db, 0,
		       "SELECT 1 FROM blocks WHERE port_id = ? AND imported AND min_wall <= ? AND"
		       " max_wall >= ?",
		       "sii", port->port_id, period.until, period.since);
}

static void add_strain(struct port_review *port)
{
	struct host_review *host = port->host;

	strain_meter_flush(&port->strain_meter, &port->strain.minutes);
	strain_history_settle(&port->strain, port->review.timeline);
	host->trouble = MAX(host->trouble, review_trouble(&port->review, &port->strain));
	port->link->has_readings |= port->read_at_start || port->read_at_end;
	ARRAY_EACH(minute, port->strain.minutes)
		ARRAY_ADD(port->link->history.minutes, *minute);
	strain_history_settle(&port->link->history, port->review.timeline);
	strain_history_clear(&port->strain);
}

/* Adds nothing if the port was not there during any of the period. Unless it is `asked_for`, it
 * serves only as a measure for the strain of those that are. */
static void review_port(struct host_review *host, const char *port_id, const char *name,
			bool asked_for)
{
	struct period period = host->period, covered = port_watched(host->store, port_id);
	struct port_review port = { host, .store = host->store, .port_id = port_id,
				    .review.period = period };
	CLEANUP(stored_timeline)
	struct stored_timeline stored = { .other_types = "health",
					  .visit = on_event,
					  .context = &port };
	enum trouble trouble = host->trouble;
	char link_id[PORT_ID_SIZE];

	covered.since = MAX(covered.since, host->now - host->store->limits.retention_us);
	covered.until =
		json_object_get(host->watched, port_id) ? host->now : covered.until + SAMPLE_LIFE;
	if (!was_there(&port, covered))
		return;
	port.review.member = link_id_of(port_id, link_id);
	port.link = map_obtain_zeroed(&host->links, link_id, sizeof(*port.link));
	port.is_first_of_link = !port.link->name;
	if (port.is_first_of_link)
		port.link->name = map_obtain(&host->texts, name ?: port_id)->key;
	stored_timeline_load(&stored, host->store, port_id,
			     (struct period){ MAX(period.since - LOOK_BACK, 0), period.until },
			     covered.until);

	/* The children of a split come and go, and their parent is watched meanwhile. */
	covered.since = port.is_child ? 0 : covered.since;
	covered.until = port.is_child || port.is_absent ? NEVER : covered.until;
	port.review.timeline = &stored.timeline;
	review_begin(&port.review, covered);
	add_losses(&port);
	add_strain(&port);

	enum answer answer = review_end(&port.review);

	if (asked_for) {
		json_t *review = port_to_json(&port, name, answer);

		json_array_append_new(host->ports, review);
		port.link->review =
			port.review.member && port.link->review ? port.link->review : review;
		host->answer = MAX(host->answer, answer);
	} else {
		host->trouble = trouble;
	}
	review_cleanup(&port.review);
	record_free(port.worst);
}

/* Of the port with its children, or of all for NULL; with `inverse`, of all the others. */
static void review_ports(struct host_review *host, const char *port_id, bool inverse)
{
	STATEMENT rows =
		sql_prepare(host->store->db,
			    "SELECT port_id, name FROM ports WHERE (?1 IS NULL OR port_id = "
			    "?1 OR " IS_CHILD_OF("port_id", "?1") ") != ?2 ORDER BY name",
			    "si", port_id, (int64_t)inverse);

	while (sql_next(rows))
		review_port(host, sql_text(rows, 0), sql_text(rows, 1), !inverse);
}

static void link_strain_free(void *link)
{
	strain_history_clear(&((struct link_strain *)link)->history);
	free(link);
}

static void host_review_cleanup(struct host_review *host)
{
	json_decref(host->ports);
	map_clear(&host->links, link_strain_free);
	map_clear(&host->texts, NULL);
}

static bool has_any_strain(const struct host_review *host)
{
	MAP_EACH(entry, host->links) {
		const struct strain_history *history =
			&((struct link_strain *)entry->value)->history;

		if (history->minutes.count)
			return true;
	}
	return false;
}

/* What is decisive makes the answer yes: for its port, or for all if they share it. */
static json_t *find_slowness(struct host_review *host)
{
	ARRAY_OF(struct slow_link) links = {};
	size_t kept = 0;

	MAP_EACH(entry, host->links) {
		const struct link_strain *link = entry->value;

		ARRAY_ADD(links, { .port = link->name,
				   .part = link->part,
				   .history = &link->history,
				   .has_readings = link->has_readings,
				   .owner = link });
	}

	slow_findings findings = slowness_find(links.items, links.count,
					       (struct slow_question){ .period = host->period });

	ARRAY_EACH(finding, findings) {
		const struct link_strain *link =
			finding->scope == SCOPE_OF_LINK ? finding->link->owner : NULL;

		if (link && !link->review)
			continue;
		findings.items[kept++] = *finding;
		JSON_EACH(port, host->ports)
			if (finding->is_decisive && (!link || port == link->review))
				json_put_text(port, "answer", answer_name(ANSWER_YES));
	}
	findings.count = kept;
	host->trouble = MAX(host->trouble, slow_findings_trouble(&findings));

	json_t *slow = slow_findings_to_json(&findings);

	free(findings.items);
	free(links.items);
	return slow;
}

/* The reviews of the ports that had a fault shortly before. */
static json_t *find_earlier(const struct host_review *host, const char *port_id)
{
	CLEANUP(host_review)
	struct host_review before = { host->store,
				      { MAX(host->period.since - LOOK_BACK, 0),
					host->period.since },
				      host->watched,
				      host->now,
				      .ports = must(json_array()) };
	json_t *earlier = must(json_array());

	review_ports(&before, port_id, false);
	JSON_EACH(port, before.ports)
		if (text_equal(json_get_text(port, "answer"), answer_name(ANSWER_YES)))
			json_array_append(earlier, port);
	return earlier;
}

json_t *query_review(struct store *store, const struct query *query, const json_t *watched,
		     int64_t now)
{
	CLEANUP(host_review)
	struct host_review host = { store,
				    { query->span.since, query->span.until },
				    watched,
				    now,
				    .ports = must(json_array()) };
	json_t *reply = must(json_object());

	review_ports(&host, query->port_id, false);
	if (query->port_id && has_any_strain(&host))
		review_ports(&host, query->port_id, true);

	json_t *slow = find_slowness(&host);

	if (host.trouble)
		host.answer = ANSWER_YES;
	json_put_text(reply, "answer",
		      answer_name(json_array_size(host.ports) ? host.answer : ANSWER_UNKNOWN));
	json_put(reply, "ports", json_incref(host.ports));
	json_put_text(reply, "trouble", code_name(&trouble_codes, host.trouble));
	json_put(reply, "slow", slow);
	if (host.trouble <= TROUBLE_STRAY_LOSS)
		json_put(reply, "earlier", find_earlier(&host, query->port_id));
	return reply;
}
