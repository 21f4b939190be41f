-- SPDX-License-Identifier: GPL-2.0-or-later
-- What a server answers. None of this decides what counts: it only selects and adds up the
-- summaries, and says which links need their facts read.
--
-- postgres_fdw can neither call a function nor give a view a parameter. So a query first stores its
-- question in the settings of its transaction, and then reads views that go by those.

-- Each key of the question lasts until it is given again.
CREATE FUNCTION zeroflap.ask(question text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	PERFORM set_config('zeroflap.' || key, value, true) FROM json_each_text(question::json);
	IF current_setting('zeroflap.schema')::integer <> (SELECT schema FROM zeroflap.version) THEN
		RAISE 'its schema is at another version than the hub''s';
	END IF;
	-- A hub reads through cursors, for which the planner would favour loops that start quickly.
	PERFORM set_config('jit', 'off', true), set_config('work_mem', '128MB', true),
		set_config('cursor_tuple_fraction', '1', true),
		set_config('plan_cache_mode', 'force_custom_plan', true);
	-- A hub can pass over a shard that is held up here, but not in the middle of a query.
	LOCK zeroflap.links, zeroflap.facts IN ACCESS SHARE MODE;
END
$$;

CREATE FUNCTION zeroflap.asked_time(key text) RETURNS bigint LANGUAGE sql STABLE AS $$
	SELECT current_setting('zeroflap.' || key)::bigint
$$;

CREATE FUNCTION zeroflap.asked_texts(key text) RETURNS text[] LANGUAGE sql STABLE AS $$
	SELECT ARRAY(SELECT json_array_elements_text(current_setting('zeroflap.' || key)::json))
$$;

CREATE FUNCTION zeroflap.asked_links() RETURNS integer[] LANGUAGE sql STABLE AS $$
	SELECT translate(current_setting('zeroflap.links'), '[]', '{}')::integer[]
$$;

-- NULL stands for all. It goes by the names without their domains.
CREATE FUNCTION zeroflap.links_of_asked_hosts() RETURNS integer[] LANGUAGE plpgsql STABLE AS $$
DECLARE
	hosts text[] := zeroflap.asked_texts('hosts');
BEGIN
	RETURN CASE WHEN hosts <> '{}' THEN ARRAY(
		SELECT l.id FROM unnest(hosts) asked, LATERAL (
			SELECT id FROM zeroflap.links WHERE split_part(host, '.', 1) = asked OFFSET 0) l
	) END;
END
$$;

-- The whole past of the asked "links".

CREATE VIEW zeroflap.link_boots AS SELECT link, since, until FROM zeroflap.observed
WHERE link = ANY ((SELECT zeroflap.asked_links())::integer[]);

CREATE VIEW zeroflap.link_facts AS SELECT * FROM zeroflap.facts
WHERE link = ANY ((SELECT zeroflap.asked_links())::integer[]) AND kind <> 10;

CREATE VIEW zeroflap.link_packs AS SELECT link, facts FROM zeroflap.packs p
WHERE link = ANY ((SELECT zeroflap.asked_links())::integer[])
      AND NOT EXISTS (SELECT FROM zeroflap.stale s WHERE s.link = p.link);

CREATE VIEW zeroflap.host_boots AS SELECT l.id AS link, o.since, o.until
FROM zeroflap.links l JOIN zeroflap.links sibling USING (host)
JOIN zeroflap.observed o ON o.link = sibling.id
WHERE l.id = ANY ((SELECT zeroflap.asked_links())::integer[]);

-- The asked "hosts", from "since" to "until".

-- A link is wanted if anything happened to it then. Otherwise its description says all.
CREATE FUNCTION zeroflap.links_then() RETURNS TABLE (
	link integer, host text, port_id text, is_wanted boolean, since bigint, until bigint,
	flags smallint, lanes smallint, name text, vendor text, part text, serial text, firmware text,
	switch text, switch_port text, traits text, health_count bigint, strain_since bigint)
LANGUAGE plpgsql STABLE AS $$
DECLARE
	start bigint := zeroflap.asked_time('since');
	stop bigint := zeroflap.asked_time('until');
	ids integer[] := zeroflap.links_of_asked_hosts();
BEGIN
	RETURN QUERY
	SELECT l.id, l.host, l.port_id,
	       coalesce(busy.since <= l.until, false) OR
	       d.link IS NULL AND l.since <= stop AND l.until >= start,
	       l.since, l.until, d.flags, d.lanes, d.name, d.vendor, d.part, d.serial, d.firmware,
	       d.switch, d.switch_port, d.traits, d.health_count, l.strain_since
	FROM zeroflap.links l
	LEFT JOIN zeroflap.descriptions d
	ON d.link = l.id AND d.since <= greatest(start, l.since) AND d.until > least(stop, l.until)
	   AND (ids IS NULL OR d.link = ANY (ids))
	LEFT JOIN (SELECT any_of.link, min(any_of.since) AS since FROM (
			SELECT s.link, 0::bigint AS since FROM zeroflap.stale s
			UNION ALL SELECT b.link, b.since FROM zeroflap.busy_times b
			WHERE b.since <= stop AND b.until >= start
			UNION ALL SELECT x.link, 0::bigint FROM zeroflap.losses x
			WHERE x.since <= stop AND x.until >= start) any_of
		   WHERE ids IS NULL OR any_of.link = ANY (ids) GROUP BY 1) busy ON busy.link = l.id
	WHERE ids IS NULL OR l.id = ANY (ids);
END
$$;

CREATE FUNCTION zeroflap.losses_then() RETURNS SETOF zeroflap.losses LANGUAGE plpgsql STABLE AS $$
DECLARE
	start bigint := zeroflap.asked_time('since');
	stop bigint := zeroflap.asked_time('until');
	ids integer[] := zeroflap.links_of_asked_hosts();
BEGIN
	RETURN QUERY SELECT * FROM zeroflap.losses
	WHERE since <= stop AND until >= start AND (ids IS NULL OR link = ANY (ids));
END
$$;

CREATE FUNCTION zeroflap.strain_then() RETURNS SETOF zeroflap.strain LANGUAGE plpgsql STABLE AS $$
DECLARE
	start bigint := zeroflap.asked_time('since') - 3600000000;
	stop bigint := zeroflap.asked_time('until');
	ids integer[] := zeroflap.links_of_asked_hosts();
BEGIN
	RETURN QUERY SELECT * FROM zeroflap.strain
	WHERE hour > start AND hour <= stop AND (ids IS NULL OR link = ANY (ids));
END
$$;

CREATE FUNCTION zeroflap.jobs_then()
RETURNS TABLE (link integer, seq bigint, since bigint, member smallint, jobs text)
LANGUAGE plpgsql STABLE AS $$
DECLARE
	start bigint := zeroflap.asked_time('since');
	stop bigint := zeroflap.asked_time('until');
	ids integer[] := zeroflap.links_of_asked_hosts();
BEGIN
	RETURN QUERY SELECT j.link, j.seq, j.since, j.member, j.jobs FROM zeroflap.jobs j
	WHERE j.since <= stop AND j.until > start AND (ids IS NULL OR j.link = ANY (ids));
END
$$;

-- Of all but the asked "links".
CREATE FUNCTION zeroflap.other_onsets() RETURNS TABLE (host text, switch text, at bigint)
LANGUAGE plpgsql STABLE AS $$
DECLARE
	start bigint := zeroflap.asked_time('since');
	stop bigint := zeroflap.asked_time('until');
	ids integer[] := zeroflap.links_of_asked_hosts();
	left_out integer[] := zeroflap.asked_links();
BEGIN
	RETURN QUERY SELECT l.host, o.switch, o.time
	FROM zeroflap.onsets o JOIN zeroflap.links l ON l.id = o.link
	WHERE o.time BETWEEN start AND stop AND o.time <= l.until
	      AND (ids IS NULL OR o.link = ANY (ids))
	      AND NOT EXISTS (SELECT FROM unnest(left_out) known WHERE known = o.link);
END
$$;

-- To find a job by an id or a name: WHERE names @> ARRAY['48213'].
CREATE VIEW zeroflap.job_ports AS
SELECT l.host, l.port_id, j.member, j.since,
       CASE j.until WHEN 9223372036854775807 THEN l.until ELSE j.until END AS until, j.jobs, j.names
FROM zeroflap.jobs j JOIN zeroflap.links l ON l.id = j.link;

-- Those of the asked "job", in which a * at the end stands for any rest.
CREATE FUNCTION zeroflap.asked_job_ports() RETURNS SETOF zeroflap.job_ports
LANGUAGE plpgsql STABLE AS $$
DECLARE
	job text := current_setting('zeroflap.job');
BEGIN
	RETURN QUERY SELECT * FROM zeroflap.job_ports WHERE CASE WHEN right(job, 1) = '*'
		THEN EXISTS (SELECT FROM unnest(names) each WHERE starts_with(each, left(job, -1)))
		ELSE names @> ARRAY[job] END;
END
$$;

-- Links whose facts a question about the whole fleet needs.

CREATE VIEW zeroflap.stale_links AS SELECT id AS link, host, port_id FROM zeroflap.links
WHERE id IN (SELECT link FROM zeroflap.stale);

CREATE FUNCTION zeroflap.troubled_links() RETURNS TABLE (link integer, host text, port_id text)
LANGUAGE plpgsql STABLE AS $$
DECLARE
	start bigint := zeroflap.asked_time('since');
	stop bigint := zeroflap.asked_time('until');
BEGIN
	RETURN QUERY SELECT l.id, l.host, l.port_id FROM zeroflap.links l WHERE EXISTS (
		SELECT FROM (SELECT b.link, b.since FROM zeroflap.busy_times b
			     WHERE b.is_fault AND b.since <= stop AND b.until >= start
			     UNION ALL SELECT i.link, 0::bigint FROM zeroflap.installations i
			     WHERE i.is_warned) trouble
		WHERE trouble.link = l.id AND trouble.since <= l.until);
END
$$;

-- Those that have had one of the asked "serials".
CREATE FUNCTION zeroflap.optic_links() RETURNS TABLE (link integer, host text, port_id text)
LANGUAGE plpgsql STABLE AS $$
DECLARE
	serials text[] := zeroflap.asked_texts('serials');
	left_out integer[] := zeroflap.asked_links();
BEGIN
	RETURN QUERY SELECT l.id, l.host, l.port_id FROM zeroflap.links l WHERE l.id IN (
		SELECT i.link FROM unnest(serials) asked JOIN zeroflap.installations i
		ON left(lower(i.serial), 64) = left(lower(asked), 64)
		EXCEPT SELECT unnest(left_out));
END
$$;

-- Those with an optic at or below one of the asked "limits".
CREATE VIEW zeroflap.weak_links AS SELECT id AS link, host, port_id FROM zeroflap.links
WHERE id IN (SELECT link FROM zeroflap.installations i
	     JOIN json_to_recordset(current_setting('zeroflap.limits')::json)
		  AS asked(vendor text, part text, signal integer, level integer)
	     ON i.part = asked.part AND coalesce(i.vendor, '') = coalesce(asked.vendor, '')
	     WHERE i.levels[asked.signal + 1] <= asked.level);

-- Those in one of the asked "cohorts". What a cohort leaves out matches anything.
CREATE VIEW zeroflap.cohort_links AS WITH found AS MATERIALIZED (
	SELECT DISTINCT link FROM zeroflap.installations i
	JOIN json_to_recordset(current_setting('zeroflap.cohorts')::json)
	     AS asked(part text, firmware text, switch text)
	ON (asked.part IS NULL OR i.part = asked.part)
	   AND (asked.firmware IS NULL OR i.firmware = asked.firmware)
	   AND (asked.switch IS NULL OR i.switch = asked.switch))
SELECT link, host, port_id FROM found JOIN zeroflap.links ON id = link;

-- Sums over all but the asked "links".

-- From "since" to "until": a row for each kind of optic on each switch, with the first of its hosts;
-- and a row for each host, which has no lanes. A link counts with its first installation.
CREATE FUNCTION zeroflap.quiet_totals() RETURNS TABLE (
	host text, links bigint, lanes smallint, vendor text, part text, firmware text, switch text,
	installations bigint, up_us numeric, planned_downs numeric) LANGUAGE plpgsql STABLE AS $$
DECLARE
	start bigint := zeroflap.asked_time('since');
	stop bigint := zeroflap.asked_time('until');
	left_out integer[] := zeroflap.asked_links();
BEGIN
	-- Materialized, or each parallel worker would add them all up.
	RETURN QUERY WITH idle AS MATERIALIZED (
		SELECT t.link, t.installation,
		       sum(greatest(0, least(t.until, l.until, stop) - greatest(t.since, start)))::bigint
		       AS length,
		       sum(CASE WHEN t.since >= start THEN t.planned_downs END)::bigint AS planned
		FROM zeroflap.idle_times t JOIN zeroflap.links l ON l.id = t.link
		WHERE t.since <= stop AND t.until >= start GROUP BY 1, 2
	), installed AS (
		SELECT i.link, i.number, i.lanes, i.vendor, i.part, i.firmware, i.switch, l.host,
		       least(i.until, l.until, stop) - greatest(i.since, start) -
		       coalesce(idle.length, 0) AS up, idle.planned
		FROM zeroflap.installations i JOIN zeroflap.links l ON l.id = i.link
		LEFT JOIN idle ON idle.link = i.link AND idle.installation = i.number
		WHERE NOT EXISTS (SELECT FROM unnest(left_out) known WHERE known = i.link)
	), used AS (
		SELECT *, i.number = min(i.number) OVER (PARTITION BY i.link) AS is_first
		FROM installed i WHERE i.up > 0
	)
	SELECT min(u.host COLLATE "C") COLLATE "default", count(*) FILTER (WHERE u.is_first),
	       u.lanes, u.vendor, u.part, u.firmware, u.switch, count(*), sum(u.up), sum(u.planned)
	FROM used u
	GROUP BY GROUPING SETS ((u.lanes, u.vendor, u.part, u.firmware, u.switch), (u.host));
END
$$;

CREATE FUNCTION zeroflap.level_counts() RETURNS TABLE (
	vendor text, part text, signal integer, level smallint, optics bigint)
LANGUAGE plpgsql STABLE AS $$
DECLARE
	left_out integer[] := zeroflap.asked_links();
BEGIN
	RETURN QUERY SELECT * FROM (
		SELECT i.vendor, i.part, each.number - 1, i.levels[each.number] AS value, count(*)
		FROM zeroflap.installations i, generate_series(1, 4) each(number)
		WHERE i.levels IS NOT NULL
		      AND NOT EXISTS (SELECT FROM unnest(left_out) known WHERE known = i.link)
		GROUP BY 1, 2, 3, 4) counts WHERE counts.value IS NOT NULL;
END
$$;

CREATE VIEW zeroflap.all_job_steps AS
SELECT * FROM zeroflap.job_steps UNION ALL SELECT * FROM zeroflap.new_job_steps;

CREATE VIEW zeroflap.asked_job_steps AS SELECT job, minute, sum(ports) AS ports
FROM zeroflap.all_job_steps WHERE job IN (SELECT unnest(zeroflap.asked_texts('jobs')))
GROUP BY job, minute;

CREATE VIEW zeroflap.extent AS
SELECT min(least(since, until)) AS since, max(until) AS until,
       (SELECT min(minute) FROM zeroflap.all_job_steps) AS jobs_since FROM zeroflap.links;

CREATE VIEW zeroflap.hosts AS SELECT DISTINCT host FROM zeroflap.links;
