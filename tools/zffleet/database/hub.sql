-- SPDX-License-Identifier: GPL-2.0-or-later
-- Sharding, and the roles. The schema zeroflap_shard has all that queries read, with the shard's
-- name in front. On a hub, zeroflap_hub has the same as tables, each with a foreign partition for
-- each shard.

CREATE SCHEMA zeroflap_shard;
CREATE SCHEMA zeroflap_hub;

-- The hub gives each shard its name when it connects.
DO $$
DECLARE
	source text;
BEGIN
	FOREACH source IN ARRAY ARRAY[
		'records', 'windows', 'cursors', 'retention', 'switch_maintenances', 'hosts', 'extent',
		'link_boots', 'link_facts', 'link_packs', 'host_boots', 'job_ports', 'asked_job_steps',
		'asked_job_ports()', 'links_then()', 'losses_then()', 'strain_then()', 'jobs_then()',
		'other_onsets()',
		'stale_links', 'troubled_links()', 'optic_links()', 'weak_links', 'cohort_links',
		'quiet_totals()', 'level_counts()']
	LOOP
		EXECUTE format('CREATE VIEW zeroflap_shard.%I AS SELECT (SELECT current_setting('
			       '''zeroflap.shard'', true)) AS shard, * FROM zeroflap.%s',
			       rtrim(source, '()'), source);
	END LOOP;
END
$$;

-- A hub calls a function of a shard by inserting a row in one of these two views.

CREATE VIEW zeroflap_shard.questions AS
SELECT NULL::text AS shard, NULL::text AS question WHERE false;

CREATE FUNCTION zeroflap.on_question() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	PERFORM zeroflap.ask(NEW.question);
	RETURN NEW;
END
$$;

CREATE TRIGGER ask INSTEAD OF INSERT ON zeroflap_shard.questions
FOR EACH ROW EXECUTE FUNCTION zeroflap.on_question();

CREATE VIEW zeroflap_shard.declarations AS
SELECT NULL::text AS shard, *, NULL::bigint AS links FROM zeroflap.switch_maintenances WHERE false;

-- It gives back how many links have named that switch, and stores nothing if none has.
CREATE FUNCTION zeroflap.on_declaration() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	marked bigint;
BEGIN
	INSERT INTO zeroflap.stale SELECT DISTINCT link FROM zeroflap.facts WHERE switch = NEW.switch;
	GET DIAGNOSTICS marked = ROW_COUNT;
	INSERT INTO zeroflap.switch_maintenances
	SELECT NEW.switch, NEW.time, NEW.since, NEW.until, NEW.reason WHERE marked > 0;
	NEW.links := marked;
	RETURN NEW;
END
$$;

CREATE TRIGGER declaration INSTEAD OF INSERT ON zeroflap_shard.declarations
FOR EACH ROW EXECUTE FUNCTION zeroflap.on_declaration();

CREATE VIEW zeroflap.shared_views AS SELECT relname::text AS name FROM pg_class
WHERE relnamespace = 'zeroflap_shard'::regnamespace AND relkind = 'v';

DO $$
DECLARE
	each text;
BEGIN
	FOR each IN SELECT name FROM zeroflap.shared_views LOOP
		EXECUTE format('CREATE TABLE zeroflap_hub.%1$I (LIKE zeroflap_shard.%1$I) '
			       'PARTITION BY LIST (shard)', each);
	END LOOP;
END
$$;

-- Its foreign tables go with its server. Returns whether there was one.
CREATE FUNCTION zeroflap.remove_shard(shard text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE format('DROP SERVER IF EXISTS %I CASCADE', 'zeroflap_' || shard);
	DELETE FROM zeroflap.shards WHERE name = shard;
	RETURN FOUND;
END
$$;

-- `settings` are libpq's. Every user of the hub reaches the shard with the login that they give.
CREATE FUNCTION zeroflap.add_shard(shard text, settings jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	server text := 'zeroflap_' || shard;
	of_server text;
	of_login text;
	each text;
BEGIN
	IF EXISTS (SELECT FROM zeroflap.links) THEN
		RAISE 'hosts have pushed to this database; a hub needs one of its own';
	END IF;
	CREATE EXTENSION IF NOT EXISTS postgres_fdw;
	PERFORM zeroflap.remove_shard(shard);

	-- A shard that is dead or stalled must soon fail, so that the others can answer.
	settings := jsonb_strip_nulls(jsonb_build_object(
		'connect_timeout', 3, 'keepalives_idle', 5, 'keepalives_interval', 2,
		'keepalives_count', 3, 'tcp_user_timeout', 15000, 'fetch_size', 10000,
		'async_capable', nullif(current_setting('server_version_num')::integer >= 140000, false),
		'password_required', nullif(settings ? 'password', true))) || settings ||
		jsonb_build_object('options', concat_ws(' ', '-c lock_timeout=3s', settings->>'options',
							'-c zeroflap.shard=' || shard));
	SELECT string_agg(option, ', ') FILTER (WHERE NOT is_login),
	       string_agg(option, ', ') FILTER (WHERE is_login) INTO of_server, of_login
	FROM jsonb_each_text(settings), format('%I %L', key, value) option, LATERAL (
		SELECT key IN ('user', 'password', 'password_required', 'sslpassword')) l(is_login);
	EXECUTE format('CREATE SERVER %1$I FOREIGN DATA WRAPPER postgres_fdw OPTIONS (%2$s); '
		       'CREATE USER MAPPING FOR PUBLIC SERVER %1$I OPTIONS (%3$s)',
		       server, of_server, of_login);

	FOR each IN SELECT name FROM zeroflap.shared_views LOOP
		EXECUTE format('CREATE FOREIGN TABLE zeroflap_hub.%I PARTITION OF zeroflap_hub.%I '
			       'FOR VALUES IN (%L) SERVER %I '
			       'OPTIONS (schema_name ''zeroflap_shard'', table_name %L)',
			       each || ':' || shard, each, shard, server, each);
	END LOOP;
	INSERT INTO zeroflap.shards VALUES (shard);
END
$$;

DO $$
DECLARE
	each text;
	is_for_hosts boolean;
BEGIN
	-- Roles belong to the whole server, so another database may have made them.
	FOREACH each IN ARRAY ARRAY['zeroflap_push', 'zeroflap_read', 'zeroflap_maintain'] LOOP
		IF to_regrole(each) IS NULL THEN
			EXECUTE format('CREATE ROLE %I NOLOGIN', each);
		END IF;
	END LOOP;
	-- The other functions can do only what their caller can.
	FOR each, is_for_hosts IN SELECT oid::regprocedure, prorettype <> 'trigger'::regtype
				  FROM pg_proc WHERE pronamespace = 'zeroflap'::regnamespace AND prosecdef
	LOOP
		EXECUTE format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', each);
		IF is_for_hosts THEN
			EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO zeroflap_push', each);
		END IF;
	END LOOP;
END
$$;

GRANT USAGE ON SCHEMA zeroflap TO zeroflap_push;
GRANT SELECT ON zeroflap.version TO zeroflap_push;
GRANT USAGE ON SCHEMA zeroflap, zeroflap_shard, zeroflap_hub TO zeroflap_read, zeroflap_maintain;
GRANT SELECT ON ALL TABLES IN SCHEMA zeroflap, zeroflap_shard, zeroflap_hub
TO zeroflap_read, zeroflap_maintain;
GRANT INSERT ON zeroflap_shard.questions, zeroflap_hub.questions TO zeroflap_read, zeroflap_maintain;
GRANT INSERT ON zeroflap_shard.declarations, zeroflap_hub.declarations TO zeroflap_maintain;
