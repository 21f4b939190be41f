-- SPDX-License-Identifier: GPL-2.0-or-later
-- Version 1. "zffleet init" runs this in one transaction.

CREATE SCHEMA zeroflap;

CREATE TABLE zeroflap.version (version integer NOT NULL);
INSERT INTO zeroflap.version VALUES (1);

-- The last record that each host has sent, and the microsecond up to which it has read its telemetry.
CREATE TABLE zeroflap.cursors (
	host text PRIMARY KEY,
	seq bigint NOT NULL,
	digest bigint NOT NULL,
	heard bigint NOT NULL,
	pushed timestamptz NOT NULL
);

-- Every event, as "zfctl export" prints it. Imported records can share a seq.
CREATE TABLE zeroflap.records (
	host text,
	seq bigint,
	digest bigint,
	time timestamptz NOT NULL,
	type text NOT NULL,
	port text,
	record jsonb NOT NULL,
	PRIMARY KEY (host, seq, digest)
);

-- The samples around an incident, as JSON Lines. NULL until they have been sent.
CREATE TABLE zeroflap.windows (
	host text,
	incident text,
	pusher text NOT NULL,
	latest jsonb,
	samples text,
	PRIMARY KEY (host, incident)
);
CREATE INDEX ON zeroflap.windows (pusher) WHERE samples IS NULL;

CREATE TABLE zeroflap.links (
	id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
	host text NOT NULL,
	port_id text NOT NULL,
	UNIQUE (host, port_id)
);
CREATE INDEX ON zeroflap.links (split_part(host, '.', 1));

-- The first and last record of a link in each boot, and its runs of lost frames (see LOSS_RUN_ID).
-- From here on, times are microseconds since 1970.
CREATE TABLE zeroflap.observed (
	link integer,
	boot_id text,
	since bigint NOT NULL,
	until bigint NOT NULL,
	PRIMARY KEY (link, boot_id)
) WITH (fillfactor = 70);

-- What queries read in place of the records: struct fact of lib/timeline/fact.h.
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

-- A host's role has only these four functions. It can read no other host's records, and can change
-- or delete none.

CREATE FUNCTION zeroflap.resume(pusher text, OUT seq bigint, OUT digest bigint, OUT heard bigint)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
	SELECT seq, digest, heard FROM zeroflap.cursors WHERE host = pusher
$$;

-- The records and the cursor are stored together or not at all.
CREATE FUNCTION zeroflap.append(pusher text, last_seq bigint, last_digest bigint,
				last_heard bigint, events jsonb, spans jsonb) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	added bigint;
BEGIN
	INSERT INTO zeroflap.cursors VALUES (pusher, last_seq, last_digest, last_heard, now())
	ON CONFLICT (host) DO UPDATE
	SET seq = last_seq, digest = last_digest, heard = last_heard, pushed = now();

	-- A conflict would use up an id.
	INSERT INTO zeroflap.links (host, port_id)
	SELECT DISTINCT host, port_id FROM jsonb_to_recordset(spans) AS h(host text, port_id text)
	WHERE NOT EXISTS (SELECT FROM zeroflap.links l WHERE (l.host, l.port_id) = (h.host, h.port_id))
	ON CONFLICT DO NOTHING;

	INSERT INTO zeroflap.observed AS o
	SELECT id, boot_id, min(since), max(until)
	FROM jsonb_to_recordset(spans)
		AS h(host text, port_id text, boot_id text, since bigint, until bigint)
	JOIN zeroflap.links USING (host, port_id) GROUP BY id, boot_id
	ON CONFLICT (link, boot_id) DO UPDATE
	SET since = least(o.since, excluded.since), until = greatest(o.until, excluded.until);

	WITH sent AS (
		SELECT DISTINCT ON (host, seq, digest) * FROM jsonb_to_recordset(events) AS e(
			place integer, host text, port_id text, seq bigint, digest bigint, record jsonb,
			time bigint, earlier bigint, count bigint, kind smallint, flags smallint,
			member smallint, texts text[])
		ORDER BY host, seq, digest, place
	), stored AS (
		INSERT INTO zeroflap.records
		SELECT host, seq, digest, (record->>'time')::timestamptz, record->>'type',
		       record->>'port', record
		FROM sent ON CONFLICT DO NOTHING RETURNING host, seq, digest
	), fresh AS (
		SELECT * FROM sent JOIN stored USING (host, seq, digest)
	), new_facts AS (
		INSERT INTO zeroflap.facts (seq, time, earlier, count, link, kind, flags, member, name,
					    vendor, part, serial, firmware, switch, switch_port, detail)
		SELECT seq, time, earlier, count,
		       (SELECT id FROM zeroflap.links l WHERE (l.host, l.port_id) = (f.host, f.port_id)),
		       kind, flags, member, texts[1], texts[2], texts[3], texts[4], texts[5], texts[6],
		       texts[7], texts[8]
		FROM fresh f WHERE kind > 0 ORDER BY place
	), new_windows AS (
		INSERT INTO zeroflap.windows AS w (host, incident, pusher, latest)
		SELECT DISTINCT ON (1, 2) host, record->>'id', append.pusher, record FROM fresh
		WHERE record->>'type' = 'incident' AND record->>'id' IS NOT NULL
		ORDER BY 1, 2, place DESC
		ON CONFLICT (host, incident) DO UPDATE SET latest = excluded.latest
		WHERE w.samples IS NULL
	)
	SELECT count(*) INTO added FROM stored;
	RETURN added;
END
$$;

CREATE FUNCTION zeroflap.windows_wanted(pusher text) RETURNS TABLE (host text, latest jsonb)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
	SELECT host, latest FROM zeroflap.windows WHERE pusher = $1 AND samples IS NULL
	ORDER BY latest->>'time' LIMIT 1000
$$;

CREATE FUNCTION zeroflap.append_window(host text, incident text, samples text) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
	UPDATE zeroflap.windows SET samples = $3, latest = NULL
	WHERE host = $1 AND incident = $2 AND samples IS NULL
$$;

-- Roles belong to the whole server, so another database may have made them.
DO $$
DECLARE
	name text;
BEGIN
	FOREACH name IN ARRAY ARRAY['zeroflap_push', 'zeroflap_read'] LOOP
		IF to_regrole(name) IS NULL THEN
			EXECUTE format('CREATE ROLE %I NOLOGIN', name);
		END IF;
	END LOOP;
END
$$;

REVOKE ALL ON ALL FUNCTIONS IN SCHEMA zeroflap FROM PUBLIC;
GRANT USAGE ON SCHEMA zeroflap TO zeroflap_push, zeroflap_read;
GRANT SELECT ON zeroflap.version TO zeroflap_push;
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA zeroflap TO zeroflap_push;
GRANT SELECT ON ALL TABLES IN SCHEMA zeroflap TO zeroflap_read;
