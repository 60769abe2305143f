CREATE TABLE public.delay_queue_outbox (
    seq bigint NOT NULL,
    called_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    prefix text NOT NULL,
    topic text NOT NULL,
    kind text NOT NULL,
    id text NOT NULL,
    options text NOT NULL,
    payload bytea,
    refusal text
);
CREATE TABLE public.delay_queue_outbox_relay (
    prefix text NOT NULL,
    source text NOT NULL,
    epoch bigint NOT NULL,
    held_until timestamp with time zone NOT NULL,
    backend integer
);
ALTER TABLE public.delay_queue_outbox ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.delay_queue_outbox_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
INSERT INTO public.delay_queue_outbox (seq, called_at, prefix, topic, kind, id, options, payload, refusal) OVERRIDING SYSTEM VALUE VALUES (4, '2027-01-04 01:51:30.189902+00', 'dq', 't', 'schedule', 'refused', '{"due":{"kind":"at","ms":4733510400000}}', '\xa772656675736564', 'A call to Redis at 127.0.0.1:20656 failed (ERR REFUSED ZADD: OOM command not allowed when used memory > ''maxmemory''. script: 3fde97353021bc9ec5ceeeb0f078454699727fc1, on @user_script:5.). Nothing was changed; try again.');
INSERT INTO public.delay_queue_outbox (seq, called_at, prefix, topic, kind, id, options, payload, refusal) OVERRIDING SYSTEM VALUE VALUES (5, '2027-01-04 01:51:30.190435+00', 'dq', 't', 'reschedule', 'refused', '{"due":{"kind":"at","ms":4733510403000}}', NULL, 'An earlier row on its id was refused.');
INSERT INTO public.delay_queue_outbox (seq, called_at, prefix, topic, kind, id, options, payload, refusal) OVERRIDING SYSTEM VALUE VALUES (6, '2027-01-04 01:51:30.211295+00', 'dq', 't', 'reschedule', 'applied', '{"due":{"kind":"at","ms":4733510401000}}', NULL, NULL);
INSERT INTO public.delay_queue_outbox (seq, called_at, prefix, topic, kind, id, options, payload, refusal) OVERRIDING SYSTEM VALUE VALUES (7, '2027-01-04 01:51:30.272836+00', 'dq', 't', 'reschedule', 'moved', '{"due":{"kind":"at","ms":4733510404000}}', NULL, NULL);
INSERT INTO public.delay_queue_outbox (seq, called_at, prefix, topic, kind, id, options, payload, refusal) OVERRIDING SYSTEM VALUE VALUES (8, '2027-01-04 01:51:30.273234+00', 'dq', 't', 'cancel', 'cancelled', '{}', NULL, NULL);
INSERT INTO public.delay_queue_outbox (seq, called_at, prefix, topic, kind, id, options, payload, refusal) OVERRIDING SYSTEM VALUE VALUES (9, '2027-01-04 01:51:30.274241+00', 'dq', 't', 'schedule', '订\\\0', '{"due":{"kind":"at","ms":4733510405000},"headers":{"context":"{\"tenant\":\"店/\\\"1\"}"}}', '\x81d30000000000000001c40200ff', NULL);
INSERT INTO public.delay_queue_outbox (seq, called_at, prefix, topic, kind, id, options, payload, refusal) OVERRIDING SYSTEM VALUE VALUES (10, '2027-01-04 01:51:30.274624+00', 'dq', 't', 'schedule', 'moved', '{"due":{"kind":"delay","ms":0},"keep":true,"headers":{"context":"{\"tenant\":\"店/\\\"1\"}"}}', '\xa86e6f74206b657074', NULL);
INSERT INTO public.delay_queue_outbox (seq, called_at, prefix, topic, kind, id, options, payload, refusal) OVERRIDING SYSTEM VALUE VALUES (11, '2027-01-04 01:51:30.275033+00', 'dq', 'delayed', 'schedule', 'a', '{"due":{"kind":"delay","ms":3600000},"headers":{"context":"{\"tenant\":\"店/\\\"1\"}"}}', '\xa178', NULL);
INSERT INTO public.delay_queue_outbox (seq, called_at, prefix, topic, kind, id, options, payload, refusal) OVERRIDING SYSTEM VALUE VALUES (12, '2027-01-04 01:51:30.275596+00', 'dq', 'due', 'schedule', '8', '{"due":{"kind":"delay","ms":0},"placement":{"group":"g","priority":3},"headers":{"context":"{\"tenant\":\"店/\\\"1\"}"}}', '\x01', NULL);
INSERT INTO public.delay_queue_outbox (seq, called_at, prefix, topic, kind, id, options, payload, refusal) OVERRIDING SYSTEM VALUE VALUES (13, '2027-01-04 01:51:30.275611+00', 'dq', 'due', 'schedule', '7', '{"due":{"kind":"delay","ms":0},"placement":{"group":"g","priority":3},"headers":{"context":"{\"tenant\":\"店/\\\"1\"}"}}', '\x02', NULL);
INSERT INTO public.delay_queue_outbox (seq, called_at, prefix, topic, kind, id, options, payload, refusal) OVERRIDING SYSTEM VALUE VALUES (14, '2027-01-04 01:51:30.275617+00', 'dq', 'due', 'schedule', '6', '{"due":{"kind":"delay","ms":0},"placement":{"group":"g","priority":3},"headers":{"context":"{\"tenant\":\"店/\\\"1\"}"}}', '\x03', NULL);
INSERT INTO public.delay_queue_outbox (seq, called_at, prefix, topic, kind, id, options, payload, refusal) OVERRIDING SYSTEM VALUE VALUES (15, '2027-01-04 01:51:30.276093+00', 'other', 't', 'schedule', 'theirs', '{"due":{"kind":"at","ms":4733510400000}}', '\xa6746865697273', NULL);
INSERT INTO public.delay_queue_outbox_relay (prefix, source, epoch, held_until, backend) VALUES ('dq', 'ss3eXAV82UxY1', 1799027490167, '-infinity', 7514);
SELECT pg_catalog.setval('public.delay_queue_outbox_seq_seq', 15, true);
ALTER TABLE ONLY public.delay_queue_outbox
    ADD CONSTRAINT delay_queue_outbox_pkey PRIMARY KEY (prefix, seq);
ALTER TABLE ONLY public.delay_queue_outbox_relay
    ADD CONSTRAINT delay_queue_outbox_relay_pkey PRIMARY KEY (prefix);
CREATE INDEX delay_queue_outbox_refused ON public.delay_queue_outbox USING btree (prefix, topic, id, seq) WHERE (refusal IS NOT NULL);
