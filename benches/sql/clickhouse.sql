-- Timed: sort each address's lines, as (time, due, holder), and pair each lease's first with its last.
CREATE TABLE leases ENGINE = Memory AS
SELECT ip, first.3 AS holder, first.1 AS start, if(successor.1 = 0, last.2, least(last.2, successor.1)) AS stop
FROM (
    SELECT ip, arraySort(groupArray((time, toUInt32(time + duration), holder))) AS lines,
           arrayMap((line, before) -> line.3 != before.3 OR line.1 > before.2, lines, arrayShiftRight(lines, 1)) AS is_first,
           arrayFilter((line, keep) -> keep, lines, is_first) AS firsts,
           arrayFilter((line, keep) -> keep, lines, arrayRotateLeft(is_first, 1)) AS lasts
    FROM (
        SELECT ip, duration, cityHash64(circuit, service, access, mac) AS holder,
               toUInt32(toUInt32(makeDate(2011, intDiv(position('JanFebMarAprMayJunJulAugSepOctNovDec', month), 3) + 1, day)) * 86400
                   + toUInt8(left(clock, 2)) * 3600 + toUInt8(substring(clock, 4, 2)) * 60 + toUInt8(right(clock, 2))) AS time
        FROM file('{log}', CSV, 'month String, day UInt8, clock String, host String, program String, word String,
            ip IPv4, key1 String, circuit String, key2 String, duration UInt32, key3 String, service String,
            key4 String, access String, key5 String, mac String')
    ) GROUP BY ip
) ARRAY JOIN firsts AS first, lasts AS last, arrayShiftLeft(firsts, 1) AS successor
SETTINGS format_csv_delimiter = ' ', input_format_csv_allow_whitespace_or_tab_as_delimiter = 1;

-- Not timed: count the leases that the two sides do not have equally often.
SELECT count() FROM (
    SELECT 1 FROM (
        SELECT ip, holder, start, stop, 1 AS side FROM leases
        UNION ALL
        SELECT ip, cityHash64(circuit, service, access, mac), start, stop, -1
        FROM file('{expected}', CSV, 'ip IPv4, circuit String, start UInt32, stop UInt32, service String, access String, mac String')
    ) GROUP BY ip, holder, start, stop HAVING sum(side) != 0
);
