-- Timed: keep the first and last line of each lease, then pair them up.
CREATE TABLE leases AS
WITH line AS (
    SELECT ip, hash(circuit, service, access, mac) AS holder, duration,
           epoch(make_date(2011, strpos('JanFebMarAprMayJunJulAugSepOctNovDec', month) // 3 + 1, day) + clock)::INT AS time
    FROM read_csv('{log}', auto_detect = false, delim = ' ', quote = '', columns = {{
        month: 'TEXT', day: 'INT', clock: 'TIME', host: 'TEXT', program: 'TEXT', word: 'TEXT', ip: 'TEXT',
        key1: 'TEXT', circuit: 'TEXT', key2: 'TEXT', duration: 'INT', key3: 'TEXT', service: 'TEXT',
        key4: 'TEXT', access: 'TEXT', key5: 'TEXT', mac: 'TEXT'}})
), boundary AS (
    SELECT ip, holder, time,
           least(time + duration, lead(time) OVER address) AS stop,
           coalesce(lag(holder) OVER address <> holder OR lag(time + duration) OVER address < time, true) AS is_first,
           coalesce(lead(holder) OVER address <> holder OR lead(time) OVER address > time + duration, true) AS is_last
    FROM line WINDOW address AS (PARTITION BY ip ORDER BY time) QUALIFY is_first OR is_last
)
SELECT ip, holder, time AS start, if(is_last, stop, lead(stop) OVER (PARTITION BY ip ORDER BY time)) AS stop
FROM boundary QUALIFY is_first;

-- Not timed: count the leases that the two sides do not have equally often.
SELECT count(*) FROM (
    SELECT 1 FROM (
        SELECT ip, holder, start, stop, 1 AS side FROM leases
        UNION ALL
        SELECT ip, hash(circuit, service, access, mac), start, stop, -1
        FROM read_csv('{expected}', header = false, names = ['ip', 'circuit', 'start', 'stop', 'service', 'access', 'mac'])
    ) GROUP BY ip, holder, start, stop HAVING sum(side) <> 0
);
