-- SPDX-License-Identifier: GPL-2.0-or-later
-- The tables of schema 2. "zffleet init" runs this file, push.sql, queries.sql, upkeep.sql and
-- hub.sql in one transaction. A time that is a bigint is in microseconds since 1970.
--
-- A table that is partitioned by a time gets a partition for each month, and its old months are
-- dropped; see upkeep.sql.

CREATE SCHEMA zeroflap;

-- Release 0.1.0 refuses any `version` but 1. So that is the oldest schema whose clients still work.
CREATE TABLE zeroflap.version (version integer NOT NULL, schema integer NOT NULL);
INSERT INTO zeroflap.version VALUES (1, 2);

-- How long to keep things, or NULL for ever; and the time before which they have been dropped.
CREATE TABLE zeroflap.retention (keep bigint, horizon bigint NOT NULL);
INSERT INTO zeroflap.retention VALUES (NULL, 0);

-- What the hosts send.

-- The last record that each host has sent, and the time up to which it has read its telemetry.
CREATE TABLE zeroflap.cursors (
	host text PRIMARY KEY,
	seq bigint NOT NULL,
	digest bigint NOT NULL,
	heard bigint NOT NULL,
	pushed timestamptz NOT NULL
) WITH (fillfactor = 70);

-- Every event, as "zfctl export" prints it. Imported records can share a seq.
CREATE TABLE zeroflap.records (
	host text,
	seq bigint,
	digest bigint,
	time timestamptz,
	type text NOT NULL,
	port text,
	record jsonb NOT NULL,
	PRIMARY KEY (host, seq, digest, time)
) PARTITION BY RANGE (time);

-- The samples around an incident, as JSON Lines. NULL until they have been sent.
CREATE TABLE zeroflap.windows (
	host text,
	incident text,
	pusher text NOT NULL,
	latest jsonb,
	samples text,
	time timestamptz,
	PRIMARY KEY (host, incident, time)
) PARTITION BY RANGE (time);
CREATE INDEX ON zeroflap.windows (pusher) WHERE samples IS NULL;

-- With the time of its first record and of its last. Every push moves the second. Its strain is
-- known from `strain_since` on, which is NULL while its host runs release 0.1.0.
CREATE TABLE zeroflap.links (
	id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
	host text NOT NULL,
	port_id text NOT NULL,
	since bigint NOT NULL,
	until bigint NOT NULL,
	strain_since bigint,
	UNIQUE (host, port_id)
) WITH (fillfactor = 70);
CREATE INDEX ON zeroflap.links (split_part(host, '.', 1));

-- The same for each boot.
CREATE TABLE zeroflap.observed (
	link integer,
	boot_id text,
	since bigint NOT NULL,
	until bigint NOT NULL,
	PRIMARY KEY (link, boot_id)
) WITH (fillfactor = 70);

-- What queries read in place of the records: struct fact of lib/timeline/fact.h. These are the life
-- of each link and optic, and so they outlast the records.
CREATE TABLE zeroflap.facts (
	arrival bigint GENERATED ALWAYS AS IDENTITY,
	seq bigint NOT NULL,
	time bigint NOT NULL,
	earlier bigint NOT NULL,
	count bigint NOT NULL,
	link integer NOT NULL,
	kind smallint NOT NULL,
	flags smallint NOT NULL,
	member smallint NOT NULL,
	name text,
	vendor text,
	part text,
	serial text,
	firmware text,
	switch text,
	switch_port text,
	detail text
);
CREATE INDEX ON zeroflap.facts (link);

-- struct loss_run. With a step of 0, it is only known to be in the minute that ends at `until`, as
-- release 0.1.0 sends it.
CREATE TABLE zeroflap.losses (
	since bigint,
	until bigint NOT NULL,
	step bigint,
	link integer,
	member smallint,
	by_minute smallint,
	after_reset smallint,
	PRIMARY KEY (link, since, member, step, by_minute, after_reset)
) PARTITION BY RANGE (since);
CREATE INDEX ON zeroflap.losses (until);

-- The levels of struct strain_minute, 8 bytes for each minute of an hour that had any.
CREATE TABLE zeroflap.strain (
	hour bigint,
	link integer,
	member smallint,
	levels bytea NOT NULL CHECK (length(levels) = 480),
	PRIMARY KEY (link, hour, member)
) PARTITION BY RANGE (hour);
CREATE INDEX ON zeroflap.strain (hour);

-- The JSON list of the jobs on a port, from one change to the next. `keys` has "SCHEDULER ID" for
-- each job, and `names` has their ids, and the names of pods with and without the namespace.
CREATE TABLE zeroflap.jobs (
	seq bigint NOT NULL,
	since bigint NOT NULL,
	until bigint NOT NULL,
	link integer NOT NULL,
	member smallint NOT NULL,
	jobs text NOT NULL,
	keys text[] NOT NULL,
	names text[] NOT NULL
) PARTITION BY RANGE (until);
CREATE INDEX ON zeroflap.jobs (link, until);
CREATE INDEX ON zeroflap.jobs (until);
CREATE INDEX ON zeroflap.jobs USING gin (names);

-- How many ports a job took in a minute, less those that it left. The hosts of a job would all wait
-- for one row, so they add rows of their own to the second table, which "zffleet tidy" adds up.
CREATE TABLE zeroflap.job_steps (
	job text,
	minute bigint,
	ports bigint NOT NULL,
	PRIMARY KEY (job, minute)
);
CREATE INDEX ON zeroflap.job_steps (minute);
CREATE TABLE zeroflap.new_job_steps (LIKE zeroflap.job_steps);

-- From "zffleet maintenance". One without `since` and `until` ends those before it.
CREATE TABLE zeroflap.switch_maintenances (
	switch text NOT NULL,
	time bigint NOT NULL,
	since bigint,
	until bigint,
	reason text
);

-- The summaries, which "zffleet tidy" makes of each link's facts; see analysis/summary.h.

-- Links whose summary is missing or out of date. Queries read their facts instead.
CREATE TABLE zeroflap.stale (link integer NOT NULL);
CREATE INDEX ON zeroflap.stale (link);

CREATE TABLE zeroflap.installations (
	link integer,
	number integer,
	since bigint NOT NULL,
	until bigint NOT NULL,
	lanes smallint NOT NULL,
	vendor text,
	part text,
	serial text,
	firmware text,
	switch text,
	is_warned boolean NOT NULL,
	levels smallint[],
	PRIMARY KEY (link, number)
);
CREATE INDEX ON zeroflap.installations (left(lower(serial), 64));
CREATE INDEX ON zeroflap.installations (link) WHERE is_warned;

CREATE TABLE zeroflap.idle_times (
	link integer NOT NULL,
	installation integer NOT NULL,
	since bigint NOT NULL,
	until bigint NOT NULL,
	planned_downs bigint NOT NULL
);
CREATE INDEX ON zeroflap.idle_times (link);
CREATE INDEX ON zeroflap.idle_times (until);

CREATE TABLE zeroflap.busy_times (
	link integer NOT NULL,
	is_fault boolean NOT NULL,
	since bigint NOT NULL,
	until bigint NOT NULL
);
CREATE INDEX ON zeroflap.busy_times (link, until);
CREATE INDEX ON zeroflap.busy_times (until);

CREATE TABLE zeroflap.descriptions (
	link integer NOT NULL,
	flags smallint NOT NULL,
	lanes smallint NOT NULL,
	health_count bigint NOT NULL,
	since bigint NOT NULL,
	until bigint NOT NULL,
	name text,
	vendor text,
	part text,
	serial text,
	firmware text,
	switch text,
	switch_port text,
	traits text
);
CREATE INDEX ON zeroflap.descriptions (link, until);

CREATE TABLE zeroflap.onsets (link integer NOT NULL, time bigint NOT NULL, switch text);
CREATE INDEX ON zeroflap.onsets (link);
CREATE INDEX ON zeroflap.onsets (time);

-- All rows of link_facts in one text, for a link that had a fault. Every report reads such links
-- whole, and a row costs a server and a hub far more than its bytes.
CREATE TABLE zeroflap.packs (link integer PRIMARY KEY, facts text NOT NULL);

-- On a hub: its shards, and the hosts that each had when it last answered "zffleet tidy".
CREATE TABLE zeroflap.shards (name text PRIMARY KEY);
CREATE TABLE zeroflap.shard_hosts (
	shard text REFERENCES zeroflap.shards ON DELETE CASCADE,
	host text,
	PRIMARY KEY (shard, host)
);
