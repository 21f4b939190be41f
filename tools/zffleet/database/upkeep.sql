-- SPDX-License-Identifier: GPL-2.0-or-later
-- Partitions and retention. A partitioned table T has a partition T_2026_03 for each month in UTC,
-- and T_rest for rows that come early, or from a wrong clock.

CREATE VIEW zeroflap.monthly_tables AS
SELECT c.relname::text AS name, a.attname::text AS key, a.atttypid = 'bigint'::regtype AS is_bigint
FROM pg_partitioned_table p JOIN pg_class c ON c.oid = p.partrelid
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = p.partattrs[0]
WHERE c.relnamespace = 'zeroflap'::regnamespace;

DO $$
DECLARE
	each text;
BEGIN
	FOR each IN SELECT name FROM zeroflap.monthly_tables LOOP
		EXECUTE format('CREATE TABLE zeroflap.%I PARTITION OF zeroflap.%I DEFAULT',
			       each || '_rest', each);
	END LOOP;
END
$$;

CREATE FUNCTION zeroflap.microseconds(at timestamptz) RETURNS bigint LANGUAGE sql STABLE AS $$
	SELECT (extract(epoch FROM at) * 1000000)::bigint
$$;

CREATE FUNCTION zeroflap.bound(t zeroflap.monthly_tables, at timestamptz) RETURNS text
LANGUAGE sql STABLE AS $$
	SELECT quote_literal(CASE WHEN t.is_bigint THEN zeroflap.microseconds(at)::text
				  ELSE at::text END)
$$;

-- Gives the table this month and the next, and the months of the rows in `source`, as far as they
-- are kept. Drops the months that are not.
CREATE FUNCTION zeroflap.keep_months(name text, source regclass DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SET timezone = 'UTC' SET lock_timeout = '5s' AS $$
DECLARE
	t zeroflap.monthly_tables := (SELECT m FROM zeroflap.monthly_tables m WHERE m.name = $1);
	horizon timestamptz := (SELECT to_timestamp(r.horizon / 1000000) FROM zeroflap.retention r);
	rest regclass := format('zeroflap.%I', name || '_rest');
	months timestamptz[];
	month timestamptz;
	part text;
BEGIN
	EXECUTE format('SELECT ARRAY(SELECT DISTINCT date_trunc(''month'', %s) FROM %s '
		       'WHERE %I BETWEEN %s AND %s)',
		       format(CASE WHEN t.is_bigint THEN 'to_timestamp(%I / 1000000)' ELSE '%I' END,
			      t.key), coalesce(source, rest), t.key,
		       zeroflap.bound(t, greatest(horizon, now() - interval '5 years')),
		       zeroflap.bound(t, now())) INTO months;
	FOREACH month IN ARRAY months || date_trunc('month', now())
				      || date_trunc('month', now() + interval '1 month') LOOP
		part := format('zeroflap.%I', name || to_char(month, '_YYYY_MM'));
		CONTINUE WHEN to_regclass(part) IS NOT NULL;
		EXECUTE format('LOCK %2$s; CREATE TABLE %1$s (LIKE zeroflap.%3$I INCLUDING CONSTRAINTS); '
			       'WITH moved AS (DELETE FROM %2$s WHERE %4$I >= %5$s AND %4$I < %6$s '
			       'RETURNING *) INSERT INTO %1$s SELECT * FROM moved; '
			       'ALTER TABLE zeroflap.%3$I ATTACH PARTITION %1$s '
			       'FOR VALUES FROM (%5$s) TO (%6$s)', part, rest, name, t.key,
			       zeroflap.bound(t, month), zeroflap.bound(t, month + interval '1 month'));
	END LOOP;

	IF horizon = 'epoch' THEN
		RETURN;
	END IF;
	FOR part IN SELECT c.oid::regclass FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid
		    WHERE inhparent = format('zeroflap.%I', name)::regclass AND
			  substring(c.relname FROM '\d{4}_\d\d$') < to_char(horizon, 'YYYY_MM') LOOP
		EXECUTE format('DROP TABLE %s', part);
	END LOOP;
	EXECUTE format('DELETE FROM %s WHERE %I < %s', rest, t.key, zeroflap.bound(t, horizon));
END
$$;

-- Moves the horizon on by whole months, and deletes what has no partitions to drop. Of the facts,
-- only those go that no optic's life rests on: lossy minutes, and the records of an incident
-- between its first and its last.
CREATE FUNCTION zeroflap.expire() RETURNS void LANGUAGE plpgsql SET timezone = 'UTC' AS $$
DECLARE
	limit_us bigint := (SELECT zeroflap.microseconds(date_trunc(
		'month', now() - make_interval(secs => keep / 1000000))) FROM zeroflap.retention);
BEGIN
	UPDATE zeroflap.retention SET horizon = limit_us WHERE horizon < limit_us;
	IF NOT FOUND THEN
		RETURN;
	END IF;
	DELETE FROM zeroflap.facts WHERE kind = 10 AND time < limit_us;
	DELETE FROM zeroflap.facts WHERE ctid = ANY (ARRAY(
		SELECT place FROM (
			SELECT ctid AS place, lag(seq) OVER same + lead(seq) OVER same AS neighbours
			FROM zeroflap.facts WHERE kind = 8 AND time < limit_us
			WINDOW same AS (PARTITION BY link, substring(detail FROM '"id":"[^"]*"')
					ORDER BY seq, arrival)) versions
		WHERE neighbours IS NOT NULL));
	DELETE FROM zeroflap.job_steps WHERE job IN (
		SELECT job FROM zeroflap.job_steps GROUP BY job
		HAVING max(minute) < limit_us AND sum(ports) = 0);
END
$$;

CREATE FUNCTION zeroflap.add_up_job_steps() RETURNS void LANGUAGE sql AS $$
	WITH taken AS (DELETE FROM zeroflap.new_job_steps RETURNING *)
	INSERT INTO zeroflap.job_steps AS s
	SELECT job, minute, sum(ports) FROM taken GROUP BY job, minute
	ON CONFLICT (job, minute) DO UPDATE SET ports = s.ports + excluded.ports
$$;
