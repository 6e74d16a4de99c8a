-- Fills, indexes, joins and ranks a table of journeys between stations.
CREATE TABLE station(id INTEGER PRIMARY KEY, name TEXT UNIQUE);
CREATE TABLE journey(origin INTEGER, destination INTEGER, minutes REAL, ticket TEXT);

INSERT INTO station SELECT value, 'station ' || hex(value * 7919) FROM generate_series(0, 1999);
INSERT INTO journey
SELECT value * 31 % 2000, value * value % 1999, 5 + value % 173 / 2.0, hex(value * 48271 % 65521)
FROM generate_series(1, 700000);
CREATE INDEX journey_by_route ON journey(origin, destination, ticket);

SELECT name, count(DISTINCT ticket), avg(minutes)
FROM journey JOIN station ON station.id = destination
GROUP BY name ORDER BY 3 DESC LIMIT 10;

SELECT max(place)
FROM (SELECT rank() OVER (PARTITION BY origin ORDER BY minutes) AS place FROM journey);
