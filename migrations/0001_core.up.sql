-- Every table on the hot path has the stream's id first in its key, and no
-- foreign key, so that it can be distributed by stream. Columns named "time"
-- hold microseconds since 1970 on the database's clock.

create function weir.micros(t timestamptz) returns bigint
language sql stable parallel safe -- stable, as extract is: else it is not inlined
return (extract(epoch from t) * 1000000)::bigint;

-- The secret that signs receipts and cursors, shared by all gateways.
create table weir.signer (
    singleton boolean primary key default true check (singleton),
    secret    bytea not null
);

create table weir.keys (
    id           bigint primary key,
    name         bytea not null,
    hash         bytea not null unique,
    roles        smallint not null,
    streams      text[] not null,
    groups       text[] not null,
    public_key   bytea,
    fingerprint  text unique,
    -- The key that start-up generated or was given. There is at most one.
    bootstrap    boolean unique check (bootstrap),
    created_at   timestamptz not null default now(),
    last_used_at timestamptz
);

-- A deleted stream's row stays for a while: first until its data is purged,
-- then so that the OCI dialect can answer DELETED.
create table weir.streams (
    id         bigint primary key,
    name       text collate "C" not null,
    created_at timestamptz not null default now(),
    deleted_at timestamptz,
    purged     boolean not null default false
);
create unique index streams_name on weir.streams (name) where deleted_at is null;
create index streams_deleted on weir.streams (deleted_at) where deleted_at is not null;

-- A head's lock, held to the commit, hands out offsets: so they are dense and
-- become visible in order. A stream has one row.
--
-- While an old snapshot is open, as during a backup, every version of a row
-- stays, and a look-up by its id alone would visit them all. So the key ends in
-- a lap, which rises every few dozen updates: hot statements go straight to the
-- last lap, and the updates within one stay on their page.
create table weir.heads (
    stream_id    bigint not null,
    lap          bigint not null default 0,
    firsts       bigint[] not null,
    nexts        bigint[] not null,
    growths      bytea,
    bytes        bigint not null default 0,
    time         bigint not null default 0, -- of the latest append; strictly rising
    version      bigint not null default 0,
    epoch        bigint not null default 0,
    rewinds      bigint not null default 0, -- raised by a seek or a new group, checked by clean-up
    groups       integer not null default 0,
    retention    interval not null,
    max_age      interval not null,         -- zero: no cap
    max_bytes    bigint not null,           -- zero: no cap
    dedup_window interval not null,
    primary key (stream_id, lap)
) with (fillfactor = 20, vacuum_truncate = off, toast_tuple_target = 8160);

create table weir.segments (
    stream_id  bigint not null,
    end_offset bigint not null,
    time       bigint not null,
    size       integer not null, -- before compression
    partition  smallint not null,
    body       bytea not null,
    primary key (stream_id, partition, end_offset)
) with (toast_tuple_target = 8160, autovacuum_vacuum_scale_factor = 0.05);
-- The predicate, always true, keeps the planner from using this index for a
-- query by offset, which on a new table would look just as cheap.
create index segments_time on weir.segments (stream_id, partition, time, end_offset) where time > 0;
alter table weir.segments alter body set storage external;

-- The state is written by compare-and-swap. Versions are random, so that one
-- that was lost in a crash is not mistaken for its successor. A group has one
-- row, with a lap as a head's.
create table weir.groups (
    stream_id  bigint not null,
    version    bigint not null,
    lap        bigint not null default 0,
    created_at timestamptz not null default now(),
    name       text collate "C" not null,
    state      bytea not null,
    primary key (stream_id, name, lap)
) with (fillfactor = 30, vacuum_truncate = off, toast_tuple_target = 8160);
alter table weir.groups alter state set storage external;

-- A claim is a de-duplication id, with where its messages went: layout gives
-- their places relative to bases, a slice of the head's nexts before the append.
create table weir.claims (
    stream_id bigint not null,
    time      bigint not null,
    id        uuid not null,
    bases     bigint[] not null,
    layout    bytea not null,
    primary key (stream_id, id)
) with (autovacuum_vacuum_scale_factor = 0.05);
create index claims_time on weir.claims (stream_id, time) where time > 0; -- as for segments_time

-- append stores one flush in one round trip, so that no lock waits on a
-- gateway. It returns {time, epoch, version, each partition's next offset
-- before the append}. It stores nothing, and returns null if the stream is gone
-- or has another number of partitions, or {} if one of the claims is taken.
create function weir.append(
    stream bigint, counts bigint[], total_size bigint,
    segment_partitions smallint[], segment_ends integer[], segment_sizes integer[],
    bodies bytea, body_starts integer[], body_lengths integer[], -- as an array they would be copied twice more
    claim_ids uuid[], claim_lows smallint[], claim_highs smallint[], claim_layouts bytea[]
) returns bigint[]
language plpgsql as $$
declare
    clock   bigint := weir.micros(clock_timestamp());
    -- Another server, or a restored table, may hand out the same offsets again.
    history bigint := weir.micros(pg_postmaster_start_time()) + 'weir.heads'::regclass::oid::bigint;
    bases   bigint[];
    head    record;
    checked bigint; -- the head's version when the claims were found free
    cutoff  bigint;
    newest  bigint;
begin
    loop
        if claim_ids is not null then
            select h.version, clock - (extract(epoch from h.dedup_window) * 1000000)::bigint,
                   (select max((select c.time from weir.claims c where c.stream_id = stream and c.id = wanted.id))
                    from unnest(claim_ids) as wanted (id))
            into checked, cutoff, newest
            from (select * from weir.heads where stream_id = stream order by lap desc limit 1) h;
            if newest > cutoff then
                return '{}';
            end if;
        end if;
        update weir.heads h
        set nexts = array(select unnest(h.nexts) + unnest(counts)), bytes = h.bytes + total_size,
            time = greatest(h.time + 1, clock), version = h.version + 1, lap = h.version / 32, epoch = history
        where h.stream_id = stream and h.lap = (select lap from weir.heads where stream_id = stream order by lap desc limit 1)
          and cardinality(h.nexts) = cardinality(counts) and h.version = coalesce(checked, h.version)
        returning h.nexts, h.time, h.version into head;
        exit when found;
        -- Another append may have taken a claim or begun a lap: look again, under the lock.
        perform from weir.heads h where h.stream_id = stream and cardinality(h.nexts) = cardinality(counts) for update;
        if not found then
            return null;
        end if;
    end loop;
    bases := head.nexts;
    for i in 1 .. cardinality(counts) loop
        bases[i] := bases[i] - counts[i];
    end loop;

    insert into weir.segments (stream_id, partition, end_offset, time, size, body)
    select stream, s.partition, bases[s.partition + 1] + s.ending, head.time, s.size, substring(bodies, s.start + 1, s.length)
    from (select unnest(segment_partitions) as partition, unnest(segment_ends) as ending, unnest(segment_sizes) as size,
                 unnest(body_starts) as start, unnest(body_lengths) as length) s;

    if newest is not null then -- expired, but not yet cleaned up
        delete from weir.claims c where c.stream_id = stream and c.id = any(claim_ids);
    end if;
    if claim_ids is not null then
        insert into weir.claims (stream_id, id, time, bases, layout)
        select stream, c.id, head.time, bases[c.low + 1 : c.high + 1], c.layout
        from (select unnest(claim_ids) as id, unnest(claim_lows) as low,
                     unnest(claim_highs) as high, unnest(claim_layouts) as layout) c;
    end if;
    return array[head.time, history, head.version] || bases;
end
$$;
revoke all on function weir.append from public;
