// SPDX-License-Identifier: GPL-2.0-or-later
/* Each dead path has two ends. The end that complains is as often the healthy one, so the port to
 * blame is the one that the paths have in common. */
#include <ctype.h>

#include "zffleet/why/log_verdict.h"

/* More faults than this at one moment have one cause, further into the fabric. */
#define MOST_ROOTS 6
/* A link takes one rail from a host. A crash takes them all. */
#define MANY_RAILS 3
/* A host whose own port had gone down would mostly have said so. */
#define ACCUSED 1.1

struct end {
	const char *host; /* a name, or failing that an address */
	const char *device, *gid;
	bool is_named, device_is_assumed;
};

struct path {
	const struct job_event *event;
	struct end ends[2]; /* the one that complains, and its peer */
	double weight;
	bool is_explained;
};

typedef ARRAY_OF(struct path) path_list;

struct directory {
	const struct job_log *log;
	struct map hosts; /* by address or GID, the name or the address that stands for its host */
	struct map devices; /* by GID */
	struct map spoken;  /* the peers and ports of the lines whose host is known */
	struct map unnamed; /* what stands for the hosts of the others */
};

static void learn(struct map *map, const char *key, const char *value)
{
	if (*key && value && *value && !map_get(map, key))
		map_obtain(map, key)->value = (void *)value;
}

static const char *host_at(const struct directory *directory, const char *address)
{
	const struct job_host *host = map_get(&directory->log->owners, address)
					      ?: map_get(&directory->log->hosts, address);

	return host ? host->name : map_get(&directory->hosts, address);
}

static struct short_text connection_of(const struct job_event *event)
{
	struct short_text key = { "" };

	TEXT_APPEND(key.text, "%d %s", event->peer_port, event->peer);
	return key;
}

/* A host's own lines give its GIDs, and the lines of its peers then give its address. */
static void fill_directory(struct directory *directory, const path_list *paths)
{
	ARRAY_EACH(path, *paths) {
		learn(&directory->hosts, path->event->local_gid, path->event->host);
		learn(&directory->devices, path->event->local_gid, path->event->device);
		learn(&directory->spoken, connection_of(path->event).text, path->event->host);
	}
	ARRAY_EACH(path, *paths)
		learn(&directory->hosts, path->event->peer,
		      host_at(directory, path->event->remote_gid));
	ARRAY_EACH(path, *paths)
		learn(&directory->hosts, path->event->remote_gid,
		      host_at(directory, path->event->peer) ?: path->event->peer);
}

static struct end end_of(const struct directory *directory, const char *host, const char *address,
			 const char *gid)
{
	struct end end = { .gid = gid, .device = map_get(&directory->devices, gid) ?: "" };

	end.host = *host ? host
			 : host_at(directory, address)
				   ?: host_at(directory, gid) ?: *address ? address : gid;
	end.is_named = map_get(&directory->log->hosts, end.host) ||
		       (isalpha((unsigned char)*end.host) && !strpbrk(end.host, ": "));
	return end;
}

static void resolve(struct directory *directory, struct path *path)
{
	const struct job_event *event = path->event;
	struct end *own = &path->ends[0], *peer = &path->ends[1];

	*own = end_of(directory, event->host, "", event->local_gid);
	*peer = end_of(directory, "", event->peer, event->remote_gid);
	own->device = event->device[0] ? event->device : own->device;
	if (!*peer->device) {
		peer->device = own->device;
		peer->device_is_assumed = *own->device;
	}
	if (!*own->host) {
		CLEANUP(free)
		char *name = event->rank >= 0 ? must_format("the host of rank %d", event->rank)
					      : must_format("%s", "");

		own->host = map_obtain(&directory->unnamed, name)->key;
		/* PyTorch prints NCCL's last warning once more. */
		path->is_explained =
			*event->peer && map_get(&directory->spoken, connection_of(event).text);
	}
}

/* Ranks that have given up are dead to their own peers in turn, one timeout later. Where times
 * cannot tell those paths from the first, the order of the lines does. */
static path_list first_paths(const timed_events *failures, int64_t patience)
{
	int64_t first = NEVER, wave = CLAMP(patience / 4 * 3, 2 * SECOND, 5 * MINUTE);
	const struct job_event *last = NULL;
	path_list paths = {};
	double place = 0;

	ARRAY_EACH(each, *failures)
		if (each->event->kind == JOB_PATH_DEAD && each->dating == DATED)
			first = MIN(first, each->time);
	ARRAY_EACH(each, *failures) {
		if (each->event->kind != JOB_PATH_DEAD ||
		    (each->dating == DATED && each->time - first > wave))
			continue;
		place = last && last->file == each->event->file
				? place + !text_equal(last->host, each->event->host)
				: 0;
		last = each->event;
		ARRAY_ADD(paths, { each->event, .weight = 1 / (1 + place / 4) });
	}
	return paths;
}

struct tally {
	const struct end *end;
	struct map others; /* the hosts at the other end of its paths */
	double score;
	size_t accusers, complaints;
};

static void tally_free(void *tally)
{
	map_clear(&((struct tally *)tally)->others, NULL);
	free(tally);
}

static void count_end(struct map *tallies, const struct path *path, int side)
{
	const struct end *end = &path->ends[side];
	struct tally *tally = map_obtain_zeroed(tallies, end->host, sizeof(*tally));
	const char *other = path->ends[!side].host;
	/* Hosts that nothing tells apart count as one for each connection. */
	struct map_entry *entry =
		map_obtain(&tally->others, *other ? other : connection_of(path->event).text);
	uintptr_t sides = (uintptr_t)entry->value;

	tally->end = tally->end ?: end;
	if (sides >> side & 1)
		return;
	/* A path that both ends report is hardly more than one. */
	tally->score += path->weight * (side ? ACCUSED : 1) * (sides ? 0.05 : 1);
	tally->accusers += side;
	tally->complaints += !side;
	entry->value = (void *)(sides | 1U << side); /* NOLINT(performance-no-int-to-ptr) */
}

/* NULL once all paths are explained. */
static const struct tally *count_paths(const path_list *paths, struct map *tallies)
{
	const struct tally *best = NULL;

	ARRAY_EACH(path, *paths)
		for (int side = 0; side <= 1; side++)
			if (!path->is_explained &&
			    (*path->ends[side].host || !*path->ends[1].host) &&
			    (!side || *path->ends[1].host))
				count_end(tallies, path, side);
	MAP_EACH(entry, *tallies) {
		struct tally *tally = entry->value;

		/* An address without a name may well be that of a host that complains as much. */
		tally->score *= tally->end->is_named || tally->others.count < 2 ? 1 : 0.6;
		best = !best || tally->score > best->score ? tally : best;
	}
	return best;
}

struct port_vote {
	struct end end;
	double weight;
};

/* The port of the host that most of its paths have. Returns how many ports they have. */
static size_t elect_port(const path_list *paths, const char *host, struct end *ret)
{
	const struct port_vote *best = NULL;
	struct map votes = {};

	ARRAY_EACH(path, *paths)
		for (int side = 0; side <= 1; side++) {
			const struct end *end = &path->ends[side];

			if (path->is_explained || !text_equal(end->host, host) ||
			    !(*end->gid || *end->device))
				continue;

			struct port_vote *vote = map_obtain_zeroed(
				&votes, *end->gid ? end->gid : end->device, sizeof(*vote));

			if (!vote->weight || (*end->device && !end->device_is_assumed))
				vote->end = *end;
			vote->weight += path->weight * (end->device_is_assumed ? 1 : 3);
			best = !best || vote->weight > best->weight ? vote : best;
		}

	size_t count = votes.count;

	*ret = best ? best->end : (struct end){ host, "", "", false, false };
	map_clear(&votes, free);
	return count;
}

static struct suspect *accuse(suspect_list *suspects, const struct end *end, double score)
{
	struct suspect *suspect = suspect_named(suspects, end->host, end->device);

	suspect->device_is_assumed = end->device_is_assumed;
	suspect->host_is_address =
		!end->is_named && *end->host && strncmp(end->host, "the ", 4) != 0;
	TEXT_COPY(suspect->gid, end->gid);
	suspect->score += score;
	return suspect;
}

static struct safe_text some_of(const struct map *names)
{
	struct safe_text words = { "" };
	size_t shown = 0;

	MAP_EACH(name, *names)
		if (shown < 3 && name->key[0] &&
		    !(isdigit((unsigned char)name->key[0]) && strchr(name->key, ' ')) &&
		    name->key[0] != '-')
			TEXT_APPEND(words.text, "%s%s", shown++ ? ", " : " (", name->key);
	if (shown)
		TEXT_APPEND(words.text, "%s)", shown < names->count ? " and more" : "");
	return words;
}

static void tell_paths(struct suspect *suspect, const struct tally *tally, const char *what)
{
	size_t others = tally->others.count;

	if (others > 1)
		json_add_text(suspect->evidence,
			      "it is the end that the dead paths to %zu hosts%s share", others,
			      some_of(&tally->others).text);
	else if (tally->accusers)
		json_add_text(suspect->evidence, "its peer%s %s in sending to it",
			      some_of(&tally->others).text, what);
	else
		json_add_text(suspect->evidence,
			      "it %s in sending to a peer%s; the fault may be at "
			      "either end",
			      what, some_of(&tally->others).text);
	if (suspect->device_is_assumed)
		json_add_text(suspect->evidence,
			      "the log does not name its device, which is taken to "
			      "be on the same rail as those that complained");
}

static bool touches(const struct path *path, const char *host)
{
	return text_equal(path->ends[0].host, host) || text_equal(path->ends[1].host, host);
}

/* With a single path, its other end comes second. */
static void blame(const path_list *paths, const struct map *tallies, const struct tally *root,
		  suspect_list *suspects, struct pair_findings *findings)
{
	const struct path *path = paths->items;
	bool is_first = !suspects->count && !findings->is_host_wide;
	struct end port;
	size_t rails = elect_port(paths, root->end->host, &port);
	bool is_wide = rails >= MANY_RAILS && !root->complaints;

	while (path->is_explained || !touches(path, root->end->host))
		path++;
	if (is_first) {
		TEXT_COPY(findings->host, root->end->host);
		findings->is_two_way = root->complaints && root->accusers && root->others.count > 1;
		findings->is_host_wide = is_wide && *port.gid;
	}
	if (is_wide && *port.gid)
		return;
	if (is_wide)
		port = (struct end){ port.host, "", "", port.is_named, false };

	struct suspect *suspect = accuse(suspects, &port, root->score);

	suspect->is_whole_host = is_wide;
	tell_paths(suspect, root, path->event->what);

	const struct tally *other = map_get(tallies, root->others.first->key);

	if (root->others.count == 1 && other && other != root && !is_wide) {
		(void)elect_port(paths, other->end->host, &port);
		tell_paths(accuse(suspects, &port, fmin(other->score, root->score) * 0.9), other,
			   path->event->what);
	}
}

/* The paths of its peers are its doing too: their ranks gave up, and so went silent. */
static void explain(path_list *paths, const struct tally *root)
{
	ARRAY_EACH(path, *paths)
		path->is_explained |= touches(path, root->end->host) ||
				      map_get(&root->others, path->ends[1].host);
}

struct pair_findings pairs_blame(const struct job_log *log, const timed_events *failures,
				 suspect_list *suspects)
{
	path_list paths = first_paths(failures, job_log_patience(log));
	struct pair_findings findings = { .failures = paths.count };
	struct directory directory = { .log = log };
	size_t most_shared = 0;

	fill_directory(&directory, &paths);
	ARRAY_EACH(path, paths) {
		resolve(&directory, path);
		findings.has_unnamed |= !path->ends[1].is_named;
	}
	TEXT_COPY(findings.first_peer, paths.count ? paths.items->ends[1].host : "");
	for (int roots = 0; !findings.is_scattered; roots++) {
		struct map tallies = {};
		const struct tally *root = count_paths(&paths, &tallies);

		if (!root)
			break;
		most_shared = MAX(most_shared, root->others.count);
		findings.is_scattered = roots == MOST_ROOTS;
		blame(&paths, &tallies, root, suspects, &findings);
		explain(&paths, root);
		map_clear(&tallies, tally_free);
	}
	/* One port that many paths share is a suspect, whatever else went on. */
	if (findings.is_scattered && most_shared <= MOST_ROOTS)
		suspect_list_cleanup(suspects);
	else
		findings.is_scattered = false;
	map_clear(&directory.hosts, NULL);
	map_clear(&directory.devices, NULL);
	map_clear(&directory.spoken, NULL);
	map_clear(&directory.unnamed, NULL);
	free(paths.items);
	return findings;
}
