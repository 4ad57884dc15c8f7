CREATE TABLE positions (
    room     text NOT NULL,
    device   text NOT NULL,
    event_id text NOT NULL,
    time     timestamptz NOT NULL,
    lat      double precision NOT NULL,
    lon      double precision NOT NULL,
    -- A device may choose its own ids, so two devices can have the same one.
    PRIMARY KEY (room, device, event_id)
);
CREATE INDEX ON positions (room, device, time);
