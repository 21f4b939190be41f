-- SPDX-License-Identifier: GPL-2.0-or-later
-- How the hosts add to the tables. A host's role may call the functions that are SECURITY DEFINER,
-- and nothing else. Release 0.1.0 calls them too, so their parameters stay as they are.
--
-- Kinds of fact: 1 port, 5 gap, 8 incident, 10 lossy minute, 15 jobs, 16 baseline.

-- The facts of release 0.1.0 do not say whether a port without a link was closed, and take a gap of
-- "minutes" for harmless. Their records know better.
CREATE FUNCTION zeroflap.full_flags(kind smallint, flags smallint, record jsonb) RETURNS smallint
LANGUAGE sql IMMUTABLE AS $$
	SELECT CASE WHEN kind = 1 AND flags & 6152 = 0 AND record->>'admin' = 'down' THEN flags | 4096
		    WHEN kind = 5 AND flags = 512 AND record->>'lost' = 'minutes' THEN 0
		    ELSE flags END::smallint
$$;

-- Nor do they have a port's traits, or a baseline's readings.
CREATE FUNCTION zeroflap.detail_of(record jsonb) RETURNS text LANGUAGE sql STABLE AS $$
	SELECT CASE record->>'type'
	       WHEN 'port' THEN format('%s %s 0 0 0 0 %s', coalesce(record->>'speed_mbps', '0'),
				       coalesce(record->>'lane_count', '0'), record->>'rdma')
	       WHEN 'baseline' THEN record->>'metrics' END
$$;

CREATE FUNCTION zeroflap.add_loss(link integer, run text, since bigint, until bigint) RETURNS void
LANGUAGE sql AS $$
	INSERT INTO zeroflap.losses AS l
	SELECT since, until, word[5]::bigint, link, word[2]::smallint, word[3]::smallint,
	       word[4]::smallint FROM string_to_array(run, ' ') word
	ON CONFLICT (link, since, member, step, by_minute, after_reset) DO UPDATE
	SET until = excluded.until WHERE excluded.until > l.until
$$;

-- Such a loss may have begun in the minute before.
CREATE FUNCTION zeroflap.add_lossy_minute(link integer, member smallint, minute bigint) RETURNS void
LANGUAGE sql AS $$
	INSERT INTO zeroflap.losses VALUES (minute - 60000000, minute + 60000000, 0, link, member, 1, 0)
	ON CONFLICT DO NOTHING
$$;

-- A change may come late, from an import. It takes the rest of the time of the change before it.
CREATE FUNCTION zeroflap.add_jobs(of_link integer, of_member smallint, at_seq bigint, at bigint,
				  list text, parsed jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	never constant bigint := 9223372036854775807;
	after bigint;
	old_keys text[];
	new_keys text[];
	new_names text[];
BEGIN
	SELECT coalesce(array_agg(left(concat(job->>'scheduler', ' ', job->>'id'), 256)), '{}'),
	       coalesce(array_remove(array_agg(left(job->>'id', 256)) ||
				     array_agg(left(job->>'name', 256)) ||
				     array_agg(left(substring(job->>'name' FROM '/(.*)'), 256)),
				     NULL), '{}')
	INTO new_keys, new_names
	FROM jsonb_array_elements(CASE jsonb_typeof(parsed) WHEN 'array' THEN parsed END) job;

	SELECT coalesce(min(since), never) INTO after FROM zeroflap.jobs
	WHERE link = of_link AND member = of_member AND until > at AND since > at;
	UPDATE zeroflap.jobs SET until = at
	WHERE link = of_link AND member = of_member AND until > at AND since <= at
	RETURNING keys INTO old_keys;
	INSERT INTO zeroflap.jobs
	VALUES (at_seq, at, after, of_link, of_member, coalesce(list, '[]'), new_keys, new_names);

	INSERT INTO zeroflap.new_job_steps
	SELECT job, time / 60000000 * 60000000, sum(taken * sign)
	FROM (SELECT unnest(new_keys), 1 UNION ALL SELECT unnest(old_keys), -1) AS jobs(job, taken),
	     (VALUES (at, 1), (after, -1)) AS ends(time, sign)
	WHERE time < never GROUP BY job, time HAVING sum(taken * sign) <> 0;
END
$$;

-- Each run is of minutes in a row within one hour. A minute that is sent again has become whole.
CREATE FUNCTION zeroflap.add_strain(of_link integer, runs jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	run record;
BEGIN
	FOR run IN SELECT member, minute / 60 * 3600000000 AS hour, minute % 60 * 8 + 1 AS place,
			  decode(levels, 'hex') AS levels
		   FROM jsonb_to_recordset(runs) AS r(member smallint, minute integer, levels text)
	LOOP
		INSERT INTO zeroflap.strain AS s VALUES (run.hour, of_link, run.member, overlay(
			decode(repeat('00', 480), 'hex') PLACING run.levels FROM run.place))
		ON CONFLICT (link, hour, member) DO UPDATE
		SET levels = overlay(s.levels PLACING run.levels FROM run.place);
	END LOOP;
END
$$;

-- The times in which links were heard, with their strain, and their runs of lost frames (see
-- LOSS_RUN_ID).
CREATE FUNCTION zeroflap.add_spans(spans jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	span record;
	known record;
	boot record;
BEGIN
	-- Row by row, since a push has a connection of its own, and these are the quickest to plan.
	FOR span IN SELECT * FROM jsonb_to_recordset(spans)
			AS s(host text, port_id text, boot_id text, since bigint, until bigint,
			     strain jsonb)
	LOOP
		SELECT id, until INTO known FROM zeroflap.links
		WHERE host = span.host AND port_id = span.port_id;
		IF NOT FOUND THEN
			INSERT INTO zeroflap.links AS l (host, port_id, since, until)
			VALUES (span.host, span.port_id, 9223372036854775807, 0)
			ON CONFLICT (host, port_id) DO UPDATE SET until = l.until
			RETURNING id, until INTO known;
		END IF;
		IF span.boot_id LIKE 'loss % % % % %' THEN
			PERFORM zeroflap.add_loss(known.id, span.boot_id, span.since, span.until);
			CONTINUE;
		END IF;

		UPDATE zeroflap.links
		SET since = least(since, span.since), until = greatest(until, span.until),
		    strain_since = CASE WHEN span.strain IS NOT NULL
					THEN least(strain_since, span.since) END
		WHERE id = known.id;
		IF span.strain <> '[]' THEN
			PERFORM zeroflap.add_strain(known.id, span.strain);
		END IF;
		SELECT since, until INTO boot FROM zeroflap.observed
		WHERE link = known.id AND boot_id = span.boot_id;
		-- A summary holds for as long as only the latest boot goes on.
		IF NOT FOUND OR span.since < boot.since OR
		   span.until > boot.until AND boot.until < known.until THEN
			INSERT INTO zeroflap.stale VALUES (known.id);
		END IF;
		INSERT INTO zeroflap.observed AS o VALUES (known.id, span.boot_id, span.since, span.until)
		ON CONFLICT (link, boot_id) DO UPDATE
		SET since = least(o.since, excluded.since), until = greatest(o.until, excluded.until);
	END LOOP;
END
$$;

-- Returns how many of them were new.
CREATE FUNCTION zeroflap.add_events(pusher text, events jsonb) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
	horizon bigint := (SELECT horizon FROM zeroflap.retention);
	added bigint := 0;
	changed integer[] := '{}';
	e record;
BEGIN
	FOR e IN SELECT sent.*, sent.record->>'type' AS type,
			(sent.record->>'time')::timestamptz AS at,
			(SELECT id FROM zeroflap.links l
			 WHERE (l.host, l.port_id) = (sent.host, sent.port_id)) AS link
		 FROM jsonb_to_recordset(events) AS sent(
			host text, port_id text, seq bigint, digest bigint, record jsonb, time bigint,
			earlier bigint, count bigint, kind smallint, flags smallint, member smallint,
			texts text[])
	LOOP
		INSERT INTO zeroflap.records
		VALUES (e.host, e.seq, e.digest, e.at, e.type, e.record->>'port', e.record)
		ON CONFLICT DO NOTHING;
		CONTINUE WHEN NOT FOUND;
		added := added + 1;

		IF e.type = 'baseline' THEN
			e.kind := 16;
			e.texts[4] := e.record#>>'{module,serial}';
		END IF;
		-- Its record may have been dropped, and its fact kept.
		IF e.time < horizon THEN
			CONTINUE WHEN e.kind IN (10, 15) OR EXISTS (
				SELECT FROM zeroflap.facts f
				WHERE (f.link, f.seq, f.time, f.kind, f.member) =
				      (e.link, e.seq, e.time, e.kind, e.member));
		END IF;
		CONTINUE WHEN e.kind <= 0 OR e.link IS NULL;
		IF e.kind = 15 THEN
			PERFORM zeroflap.add_jobs(e.link, e.member, e.seq, e.time, e.texts[8],
						  e.record->'jobs');
			CONTINUE;
		END IF;

		INSERT INTO zeroflap.facts (seq, time, earlier, count, link, kind, flags, member, name,
					    vendor, part, serial, firmware, switch, switch_port, detail)
		VALUES (e.seq, e.time, e.earlier, e.count, e.link, e.kind,
			zeroflap.full_flags(e.kind, e.flags, e.record), e.member, e.texts[1],
			e.texts[2], e.texts[3], e.texts[4], e.texts[5], e.texts[6], e.texts[7],
			coalesce(e.texts[8], zeroflap.detail_of(e.record)));
		-- The fact of a lossy minute is only for the queries of release 0.1.0.
		IF e.kind <> 10 THEN
			changed := changed || e.link;
		ELSIF e.flags = 0 THEN
			PERFORM zeroflap.add_lossy_minute(e.link, e.member, e.time);
		END IF;

		CONTINUE WHEN e.kind <> 8 OR e.record->>'id' IS NULL OR e.time < horizon;
		IF EXISTS (SELECT FROM zeroflap.windows
			   WHERE host = e.host AND incident = e.record->>'id') THEN
			UPDATE zeroflap.windows SET latest = e.record
			WHERE host = e.host AND incident = e.record->>'id' AND samples IS NULL;
		ELSE
			INSERT INTO zeroflap.windows
			VALUES (e.host, e.record->>'id', pusher, e.record, NULL, e.at);
		END IF;
	END LOOP;
	INSERT INTO zeroflap.stale SELECT DISTINCT unnest(changed);
	RETURN added;
END
$$;

CREATE FUNCTION zeroflap.resume(pusher text, OUT seq bigint, OUT digest bigint, OUT heard bigint)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
	SELECT seq, digest, heard FROM zeroflap.cursors WHERE host = pusher
$$;

-- The records and the cursor are stored together or not at all. The lock on the cursor keeps two
-- pushes of a host apart.
CREATE FUNCTION zeroflap.append(pusher text, last_seq bigint, last_digest bigint,
				last_heard bigint, events jsonb, spans jsonb) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
	IF EXISTS (SELECT FROM zeroflap.shards) THEN
		RAISE 'this database is a hub; push to the server of this host''s cluster';
	END IF;
	INSERT INTO zeroflap.cursors VALUES (pusher, last_seq, last_digest, last_heard, now())
	ON CONFLICT (host) DO UPDATE
	SET seq = last_seq, digest = last_digest, heard = last_heard, pushed = now();
	PERFORM zeroflap.add_spans(spans);
	IF events = '[]' THEN
		RETURN 0;
	END IF;
	RETURN zeroflap.add_events(pusher, events);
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
