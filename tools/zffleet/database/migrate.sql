-- SPDX-License-Identifier: GPL-2.0-or-later
-- From schema 1, which "zffleet init" has locked and renamed to zeroflap_1, into an empty schema 2.

INSERT INTO zeroflap.cursors SELECT * FROM zeroflap_1.cursors;

SELECT zeroflap.keep_months('records', 'zeroflap_1.records');
INSERT INTO zeroflap.records SELECT * FROM zeroflap_1.records;

CREATE TEMPORARY TABLE incident_times ON COMMIT DROP AS
SELECT host, record->>'id' AS incident, min(time) AS time FROM zeroflap_1.records
WHERE type = 'incident' GROUP BY 1, 2;
SELECT zeroflap.keep_months('windows', 'incident_times');
INSERT INTO zeroflap.windows SELECT w.*, coalesce(t.time, now())
FROM zeroflap_1.windows w LEFT JOIN incident_times t USING (host, incident);

INSERT INTO zeroflap.observed SELECT * FROM zeroflap_1.observed
WHERE boot_id NOT LIKE 'loss % % % % %';
INSERT INTO zeroflap.links OVERRIDING SYSTEM VALUE
SELECT id, host, port_id, coalesce(min(since), 9223372036854775807), coalesce(max(until), 0)
FROM zeroflap_1.links LEFT JOIN zeroflap.observed ON link = id GROUP BY id;
INSERT INTO zeroflap.stale SELECT id FROM zeroflap.links;

-- Only ports and gaps are looked up in the records.
INSERT INTO zeroflap.facts OVERRIDING SYSTEM VALUE
SELECT f.arrival, f.seq, f.time, f.earlier, f.count, f.link, f.kind,
       zeroflap.full_flags(f.kind, f.flags, r.record), f.member, f.name, f.vendor, f.part, f.serial,
       f.firmware, f.switch, f.switch_port, coalesce(f.detail, zeroflap.detail_of(r.record))
FROM zeroflap_1.facts f JOIN zeroflap_1.links l ON l.id = f.link LEFT JOIN LATERAL (
	SELECT record FROM zeroflap_1.records
	WHERE f.kind IN (1, 5) AND (host, seq, port) = (l.host, f.seq, f.name)
	      AND type = CASE f.kind WHEN 1 THEN 'port' ELSE 'gap' END LIMIT 1) r ON true
WHERE f.kind NOT IN (15, 16) ORDER BY f.link, f.arrival;

SELECT setval(pg_get_serial_sequence('zeroflap.links', 'id'), max(id)) FROM zeroflap.links;
SELECT setval(pg_get_serial_sequence('zeroflap.facts', 'arrival'), max(arrival)) FROM zeroflap.facts;

INSERT INTO zeroflap.facts (seq, time, earlier, count, link, kind, flags, member, name, serial, detail)
SELECT seq, zeroflap.microseconds(time), 0, 0, id, 16, 0, 0, port, record#>>'{module,serial}',
       zeroflap.detail_of(record)
FROM zeroflap_1.records r JOIN zeroflap.links l
ON (l.host, l.port_id) = (r.host, coalesce(record->>'port_id', port)) WHERE type = 'baseline';

SELECT count(zeroflap.add_loss(link, boot_id, since, until)) FROM zeroflap_1.observed
WHERE boot_id LIKE 'loss % % % % %';
SELECT count(zeroflap.add_lossy_minute(link, member, time)) FROM zeroflap_1.facts
WHERE kind = 10 AND flags = 0;
SELECT count(zeroflap.add_jobs(link, member, seq, time, detail, (
	SELECT record->'jobs' FROM zeroflap_1.records r JOIN zeroflap_1.links l USING (host)
	WHERE (l.id, r.seq, r.port, r.type) = (f.link, f.seq, f.name, 'jobs') LIMIT 1)))
FROM (SELECT * FROM zeroflap_1.facts WHERE kind = 15 ORDER BY seq, arrival) f;

-- Without CASCADE, so that it fails and changes nothing if somebody's own view rests on them.
DROP FUNCTION zeroflap_1.resume, zeroflap_1.append, zeroflap_1.windows_wanted,
	zeroflap_1.append_window;
DROP TABLE zeroflap_1.version, zeroflap_1.cursors, zeroflap_1.records, zeroflap_1.windows,
	zeroflap_1.links, zeroflap_1.observed, zeroflap_1.facts;
DROP SCHEMA zeroflap_1;
