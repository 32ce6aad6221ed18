SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.access_generation (
    id bigint NOT NULL,
    number bigint NOT NULL
);
CREATE SEQUENCE public.access_generation_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.access_generation_id_seq OWNED BY public.access_generation.id;
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.audit_log (
    id bigint NOT NULL,
    at bigint NOT NULL,
    user_name text NOT NULL,
    door text NOT NULL,
    action text NOT NULL,
    target text NOT NULL,
    detail text NOT NULL,
    refused boolean NOT NULL
);
CREATE SEQUENCE public.audit_log_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.audit_log_id_seq OWNED BY public.audit_log.id;
CREATE TABLE public.auto_disables (
    id bigint NOT NULL,
    schedule_id bigint NOT NULL,
    happened_at bigint NOT NULL,
    message text NOT NULL
);
CREATE TABLE public.backfills (
    id bigint NOT NULL,
    namespace text NOT NULL,
    schedule_id bigint,
    author text NOT NULL,
    words text NOT NULL,
    total bigint NOT NULL,
    created_at bigint NOT NULL,
    cancelled_at bigint
);
CREATE SEQUENCE public.backfills_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.backfills_id_seq OWNED BY public.backfills.id;
CREATE TABLE public.channels (
    id bigint NOT NULL,
    name text NOT NULL,
    name_key text NOT NULL,
    url text NOT NULL,
    service text NOT NULL,
    fallback boolean NOT NULL,
    fallback_user text,
    failures integer NOT NULL,
    last_error text,
    last_sent_at bigint,
    courier text,
    held_until bigint
);
CREATE TABLE public.cluster_keepers (
    namespace text NOT NULL,
    cluster text NOT NULL,
    node text,
    visited_at bigint
);
CREATE TABLE public.clusters (
    namespace text NOT NULL,
    name text NOT NULL,
    engine text NOT NULL,
    state text NOT NULL,
    state_since bigint NOT NULL,
    paused boolean NOT NULL,
    error text,
    max_running integer,
    size integer,
    file_id text
);
CREATE TABLE public.group_members (
    group_id bigint NOT NULL,
    user_id bigint NOT NULL
);
CREATE TABLE public.group_roles (
    group_id bigint NOT NULL,
    role_id bigint NOT NULL
);
CREATE TABLE public.nodes (
    name text NOT NULL,
    namespace text NOT NULL,
    executes boolean NOT NULL,
    workers integer NOT NULL,
    clusters text NOT NULL,
    started_at bigint NOT NULL,
    alive_until bigint NOT NULL
);
CREATE TABLE public.outages (
    cluster text NOT NULL,
    channel_id bigint NOT NULL,
    told_at bigint NOT NULL,
    late_slots integer NOT NULL
);
CREATE TABLE public.outbox (
    id bigint NOT NULL,
    channel_id bigint NOT NULL,
    alert text NOT NULL,
    kind text NOT NULL,
    schedule_name text,
    for_digest boolean NOT NULL,
    digest_id bigint,
    attempts integer NOT NULL,
    created_at bigint NOT NULL,
    due_at bigint NOT NULL,
    sent_at bigint
);
CREATE SEQUENCE public.outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.outbox_id_seq OWNED BY public.outbox.id;
CREATE TABLE public.roles (
    id bigint NOT NULL,
    name text NOT NULL,
    rules text NOT NULL
);
CREATE SEQUENCE public.roles_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.roles_id_seq OWNED BY public.roles.id;
CREATE TABLE public.run_attempts (
    run_id bigint NOT NULL,
    number integer NOT NULL,
    state text NOT NULL,
    node text,
    query_id text,
    error text,
    started_at bigint NOT NULL,
    finished_at bigint NOT NULL
);
CREATE TABLE public.run_logs (
    id bigint NOT NULL,
    run_id bigint NOT NULL,
    text text NOT NULL
);
CREATE SEQUENCE public.run_logs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.run_logs_id_seq OWNED BY public.run_logs.id;
CREATE TABLE public.run_results (
    run_id bigint NOT NULL,
    step integer NOT NULL,
    result text NOT NULL
);
CREATE TABLE public.runs (
    id bigint NOT NULL,
    namespace text NOT NULL,
    kind text NOT NULL,
    state text NOT NULL,
    owner text NOT NULL,
    cluster text NOT NULL,
    schedule_id bigint,
    version integer,
    job text,
    uuid text,
    nominal_time bigint NOT NULL,
    window_start bigint NOT NULL,
    window_end bigint NOT NULL,
    sequence bigint,
    rerun_number integer,
    rerun_of bigint,
    backfill_id bigint,
    priority integer NOT NULL,
    placed boolean NOT NULL,
    attempt integer NOT NULL,
    retries_used integer NOT NULL,
    step integer NOT NULL,
    covered boolean NOT NULL,
    in_doubt boolean NOT NULL,
    cancel_requested boolean NOT NULL,
    node text,
    lease_until bigint,
    query_id text,
    error text,
    rendered text,
    inputs text,
    probe_at bigint,
    created_at bigint NOT NULL,
    waiting_since bigint,
    queued_at bigint,
    ready_at bigint,
    started_at bigint,
    attempt_started_at bigint,
    reported_at bigint,
    finished_at bigint,
    CONSTRAINT runs_finish_time CHECK (((finished_at IS NULL) = (state = ANY (ARRAY['waiting'::text, 'queued'::text, 'started'::text, 'running'::text])))),
    CONSTRAINT runs_lease CHECK (((lease_until IS NOT NULL) = (state = ANY (ARRAY['started'::text, 'running'::text]))))
);
CREATE SEQUENCE public.runs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.runs_id_seq OWNED BY public.runs.id;
CREATE TABLE public.schedule_links (
    upstream_id bigint NOT NULL,
    schedule_id bigint NOT NULL
);
CREATE TABLE public.schedule_policies (
    schedule_id bigint NOT NULL,
    entries text NOT NULL
);
CREATE TABLE public.schedule_versions (
    schedule_id bigint NOT NULL,
    number integer NOT NULL,
    definition text NOT NULL,
    author text NOT NULL,
    created_at bigint NOT NULL
);
CREATE TABLE public.schedules (
    id bigint NOT NULL,
    uuid text NOT NULL,
    namespace text NOT NULL,
    name text NOT NULL,
    name_key text,
    owner text NOT NULL,
    cluster text NOT NULL,
    state text NOT NULL,
    state_reason text,
    broken text,
    version integer NOT NULL,
    next_slot bigint,
    last_slot bigint,
    due_at bigint,
    blocked boolean NOT NULL,
    sequence bigint NOT NULL,
    failure_streak integer NOT NULL,
    skips_left integer NOT NULL,
    pruned_rerun integer NOT NULL,
    deadline_slot bigint,
    deadline_at bigint,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL
);
CREATE SEQUENCE public.schedules_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.schedules_id_seq OWNED BY public.schedules.id;
CREATE TABLE public.sign_ins (
    digest text NOT NULL,
    token_digest text NOT NULL,
    is_link boolean NOT NULL,
    expires_at bigint NOT NULL
);
CREATE TABLE public.slot_spans (
    schedule_id bigint NOT NULL,
    after_time bigint NOT NULL,
    last_time bigint NOT NULL,
    outcome text NOT NULL,
    reason text NOT NULL
);
CREATE TABLE public.tokens (
    id bigint NOT NULL,
    user_id bigint NOT NULL,
    digest text NOT NULL,
    label text NOT NULL,
    created_at bigint NOT NULL,
    expires_at bigint,
    revoked_at bigint
);
CREATE SEQUENCE public.tokens_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.tokens_id_seq OWNED BY public.tokens.id;
CREATE TABLE public.user_groups (
    id bigint NOT NULL,
    name text NOT NULL
);
CREATE SEQUENCE public.user_groups_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.user_groups_id_seq OWNED BY public.user_groups.id;
CREATE TABLE public.users (
    id bigint NOT NULL,
    name text NOT NULL,
    name_key text NOT NULL,
    email text,
    kind text NOT NULL,
    disabled boolean NOT NULL,
    created_at bigint NOT NULL
);
CREATE SEQUENCE public.users_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.users_id_seq OWNED BY public.users.id;
ALTER TABLE ONLY public.access_generation ALTER COLUMN id SET DEFAULT nextval('public.access_generation_id_seq'::regclass);
ALTER TABLE ONLY public.audit_log ALTER COLUMN id SET DEFAULT nextval('public.audit_log_id_seq'::regclass);
ALTER TABLE ONLY public.backfills ALTER COLUMN id SET DEFAULT nextval('public.backfills_id_seq'::regclass);
ALTER TABLE ONLY public.outbox ALTER COLUMN id SET DEFAULT nextval('public.outbox_id_seq'::regclass);
ALTER TABLE ONLY public.roles ALTER COLUMN id SET DEFAULT nextval('public.roles_id_seq'::regclass);
ALTER TABLE ONLY public.run_logs ALTER COLUMN id SET DEFAULT nextval('public.run_logs_id_seq'::regclass);
ALTER TABLE ONLY public.runs ALTER COLUMN id SET DEFAULT nextval('public.runs_id_seq'::regclass);
ALTER TABLE ONLY public.schedules ALTER COLUMN id SET DEFAULT nextval('public.schedules_id_seq'::regclass);
ALTER TABLE ONLY public.tokens ALTER COLUMN id SET DEFAULT nextval('public.tokens_id_seq'::regclass);
ALTER TABLE ONLY public.user_groups ALTER COLUMN id SET DEFAULT nextval('public.user_groups_id_seq'::regclass);
ALTER TABLE ONLY public.users ALTER COLUMN id SET DEFAULT nextval('public.users_id_seq'::regclass);
INSERT INTO public.access_generation VALUES (1, 2);
INSERT INTO public.alembic_version VALUES ('0006');
INSERT INTO public.audit_log VALUES (1, 1799020800000000, 'admin', 'sql', 'user.add', 'ana', 'groups: system-user', false);
INSERT INTO public.audit_log VALUES (2, 1799020800000000, 'admin', 'sql', 'channel.add', 'ops', 'JSON', false);
INSERT INTO public.audit_log VALUES (3, 1799020800000000, 'admin', 'sql', 'schedule.create', 'latest', 'owner: admin', false);
INSERT INTO public.audit_log VALUES (4, 1799020800000000, 'admin', 'sql', 'schedule.create', 'windows', 'owner: admin', false);
INSERT INTO public.audit_log VALUES (5, 1799020800000000, 'admin', 'sql', 'schedule.create', 'scripted', 'owner: admin', false);
INSERT INTO public.audit_log VALUES (6, 1799020800000000, 'admin', 'sql', 'schedule.create', 'waits', 'owner: admin', false);
INSERT INTO public.audit_log VALUES (7, 1799020800000000, 'admin', 'sql', 'schedule.create', 'follows', 'owner: admin', false);
INSERT INTO public.audit_log VALUES (8, 1799020800000000, 'admin', 'sql', 'schedule.create', 'two_steps', 'owner: admin', false);
INSERT INTO public.audit_log VALUES (9, 1799020800000000, 'admin', 'sql', 'schedule.create', 'fails', 'owner: admin', false);
INSERT INTO public.audit_log VALUES (10, 1799020800000000, 'admin', 'sql', 'schedule.create', 'history', 'owner: admin', false);
INSERT INTO public.audit_log VALUES (11, 1799020800000000, 'admin', 'sql', 'backfill.start', 'history', 'backfill 1: owed slots from 2026-12-29T00:00:00Z to 2027-01-04T00:00:00Z', false);
INSERT INTO public.backfills VALUES (1, 'hive', 8, 'admin', 'owed slots from 2026-12-29T00:00:00Z to 2027-01-04T00:00:00Z', 6, 1799020800000000, NULL);
INSERT INTO public.channels VALUES (1, 'ops', 'ops', 'json://127.0.0.1:9/ops', 'JSON', false, NULL, 0, NULL, NULL, NULL, NULL);
INSERT INTO public.clusters VALUES ('hive', 'default', 'duckdb', 'up', 1799020800000000, false, NULL, NULL, NULL, 'd8be8167-d6b4-475c-8ea8-fa8736f194c1');
INSERT INTO public.clusters VALUES ('hive', 'outside', 'sqlite', 'down', 1799020800000000, false, 'Cannot connect to cluster ''outside'': unable to open database file', NULL, NULL, NULL);
INSERT INTO public.group_members VALUES (1, 1);
INSERT INTO public.group_members VALUES (2, 2);
INSERT INTO public.group_roles VALUES (1, 1);
INSERT INTO public.group_roles VALUES (2, 2);
INSERT INTO public.nodes VALUES ('vm:23368:d04a', 'hive', true, 16, '["default","outside"]', 1799020800000000, 1799020830000000);
INSERT INTO public.outages VALUES ('outside', 1, 1799020800000000, 0);
INSERT INTO public.outbox VALUES (1, 1, '{"kind":"failed","notification":{},"owner":"admin","schedule_id":7,"schedule_name":"fails","run_id":7,"nominal_time":"2027-01-04T00:00:00Z","cluster":"default","detail":"Table not found: default.gone. SHOW TABLES lists those that you may use."}', 'failed', 'fails', false, NULL, 0, 1799020800000000, 1799020800000000, NULL);
INSERT INTO public.outbox VALUES (2, 1, '{"kind":"cluster_down","notification":{},"owner":"admin","schedule_id":6,"schedule_name":"two_steps","run_id":6,"nominal_time":"2027-01-04T00:00:00Z","cluster":"outside","detail":"Cannot connect to cluster ''outside'': unable to open database file"}', 'cluster_down', 'two_steps', false, NULL, 0, 1799020800000000, 1799020800000000, NULL);
INSERT INTO public.roles VALUES (1, 'system-admin', '[{"rights":["admin"]}]');
INSERT INTO public.roles VALUES (2, 'system-user', '[{"rights":["read","clone","create"]},{"rights":["read_users","submit_command"]},{"rights":["use_cluster"],"clusters":["default"]}]');
INSERT INTO public.run_attempts VALUES (6, 1, 'lost', 'vm:23368:d04a', 'querybeat_41ad2e25300e4495a737f1e9be62c3ff', 'Cannot connect to cluster ''outside'': unable to open database file', 1799020800000000, 1799020800000000);
INSERT INTO public.run_logs VALUES (1, 2, 'Wrote 1 row(s) to default.facts.
');
INSERT INTO public.run_logs VALUES (2, 1, 'Wrote 1 row(s) to default.facts.
');
INSERT INTO public.run_logs VALUES (3, 8, 'Wrote 1 row(s) to default.facts.
');
INSERT INTO public.run_logs VALUES (4, 3, 'Wrote 1 row(s) to default.facts.
');
INSERT INTO public.run_logs VALUES (5, 6, 'Step 1 of 2
Wrote 1 row(s) to default.facts.
Step 2 of 2
');
INSERT INTO public.run_logs VALUES (6, 9, 'Wrote 1 row(s) to default.facts.
');
INSERT INTO public.run_logs VALUES (7, 10, 'Wrote 1 row(s) to default.facts.
');
INSERT INTO public.runs VALUES (5, 'hive', 'slot', 'waiting', 'admin', 'default', 5, 1, NULL, NULL, 1799020800000000, 1798934400000000, 1799020800000000, 1, 1, NULL, NULL, 0, true, 0, 0, 0, false, false, false, NULL, NULL, NULL, NULL, NULL, '{"missing":["schedule waits, slot 2027-01-04T00:00:00Z (not finished)"]}', 1799020805000000, 1799020800000000, 1799020800000000, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.runs VALUES (4, 'hive', 'slot', 'waiting', 'admin', 'default', 4, 1, NULL, NULL, 1799020800000000, 1798934400000000, 1799020800000000, 1, 1, NULL, NULL, 0, true, 0, 0, 0, false, false, false, NULL, NULL, NULL, NULL, NULL, '{"missing":["default.ticks/dt=2027-01-04"]}', 1799020805000000, 1799020800000000, 1799020800000000, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.runs VALUES (1, 'hive', 'slot', 'succeeded', 'admin', 'default', 1, 1, NULL, NULL, 1799020800000000, 1799017200000000, 1799020800000000, 1, 1, NULL, NULL, 0, false, 1, 0, 0, true, false, false, 'vm:23368:d04a', NULL, 'querybeat_514fc9aa85014686b62e402543dde6dd', NULL, '{"steps":[{"text":"INSERT INTO facts VALUES (''latest'', ''2027-01-04 00:00:00'')"}]}', NULL, NULL, 1799020800000000, NULL, 1799020800000000, 1799020800000000, 1799020800000000, 1799020800000000, NULL, 1799020800000000);
INSERT INTO public.runs VALUES (2, 'hive', 'slot', 'succeeded', 'admin', 'default', 2, 1, NULL, NULL, 1799020800000000, 1799017200000000, 1799020800000000, 1, 1, NULL, NULL, 0, false, 1, 0, 0, true, false, false, 'vm:23368:d04a', NULL, 'querybeat_ec5b97316a2743628c9debc01a0f693a', NULL, '{"steps":[{"text":"INSERT INTO facts VALUES (''windows'', ''2027-01-03 23:00:00'')"}]}', NULL, NULL, 1799020800000000, NULL, 1799020800000000, 1799020800000000, 1799020800000000, 1799020800000000, NULL, 1799020800000000);
INSERT INTO public.runs VALUES (3, 'hive', 'slot', 'succeeded', 'admin', 'default', 3, 1, NULL, NULL, 1799020800000000, 1799017200000000, 1799020800000000, 1, 1, NULL, NULL, 0, false, 1, 0, 0, true, false, false, 'vm:23368:d04a', NULL, 'querybeat_092b4f3f4e52414c94d16e2540bb5fc8', NULL, '{"steps":[{"text":"INSERT INTO facts VALUES (''scripted'', ''2027-01-03 23:00:00'')","script_location":"load.sql"}]}', NULL, NULL, 1799020800000000, NULL, 1799020800000000, 1799020800000000, 1799020800000000, 1799020800000000, NULL, 1799020800000000);
INSERT INTO public.runs VALUES (6, 'hive', 'slot', 'queued', 'admin', 'default', 6, 1, NULL, NULL, 1799020800000000, 1798934400000000, 1799020800000000, 1, 1, NULL, NULL, 0, true, 1, 0, 1, false, false, false, 'vm:23368:d04a', NULL, 'querybeat_41ad2e25300e4495a737f1e9be62c3ff', 'Cannot connect to cluster ''outside'': unable to open database file', '{"steps":[{"text":"INSERT INTO facts VALUES (''two_steps'', ''2027-01-04 00:00:00'')"},{"text":"INSERT INTO copies VALUES (''2027-01-04 00:00:00'')","cluster":"outside"}]}', NULL, NULL, 1799020800000000, NULL, 1799020800000000, 1799020801000000, 1799020800000000, 1799020800000000, NULL, NULL);
INSERT INTO public.runs VALUES (7, 'hive', 'slot', 'failed', 'admin', 'default', 7, 1, NULL, NULL, 1799020800000000, 1798934400000000, 1799020800000000, 1, 1, NULL, NULL, 0, false, 1, 0, 0, true, false, false, 'vm:23368:d04a', NULL, 'querybeat_beb461a335224ee4a2dce6b9f8c39b7a', 'Table not found: default.gone. SHOW TABLES lists those that you may use.', NULL, NULL, NULL, 1799020800000000, NULL, 1799020800000000, 1799020800000000, 1799020800000000, 1799020800000000, NULL, 1799020800000000);
INSERT INTO public.runs VALUES (8, 'hive', 'slot', 'succeeded', 'admin', 'default', 8, 1, NULL, NULL, 1799020800000000, 1798934400000000, 1799020800000000, 1, 1, NULL, NULL, 0, false, 1, 0, 0, true, false, false, 'vm:23368:d04a', NULL, 'querybeat_aad76d9660ca42c1b9135a96ed54928c', NULL, '{"steps":[{"text":"INSERT INTO facts VALUES (''history'', ''2027-01-04 00:00:00'')"}]}', NULL, NULL, 1799020800000000, NULL, 1799020800000000, 1799020800000000, 1799020800000000, 1799020800000000, NULL, 1799020800000000);
INSERT INTO public.runs VALUES (12, 'hive', 'backfill', 'queued', 'admin', 'default', 8, 1, NULL, NULL, 1798761600000000, 1798675200000000, 1798761600000000, NULL, 1, NULL, 1, 2, false, 0, 0, 0, false, false, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1799020800000000, NULL, 1799020800000000, 1799020800000000, NULL, NULL, NULL, NULL);
INSERT INTO public.runs VALUES (13, 'hive', 'backfill', 'queued', 'admin', 'default', 8, 1, NULL, NULL, 1798848000000000, 1798761600000000, 1798848000000000, NULL, 1, NULL, 1, 2, false, 0, 0, 0, false, false, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1799020800000000, NULL, 1799020800000000, 1799020800000000, NULL, NULL, NULL, NULL);
INSERT INTO public.runs VALUES (14, 'hive', 'backfill', 'queued', 'admin', 'default', 8, 1, NULL, NULL, 1798934400000000, 1798848000000000, 1798934400000000, NULL, 1, NULL, 1, 2, false, 0, 0, 0, false, false, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1799020800000000, NULL, 1799020800000000, 1799020800000000, NULL, NULL, NULL, NULL);
INSERT INTO public.runs VALUES (9, 'hive', 'backfill', 'succeeded', 'admin', 'default', 8, 1, NULL, NULL, 1798502400000000, 1798416000000000, 1798502400000000, NULL, 1, NULL, 1, 2, false, 1, 0, 0, true, false, false, 'vm:23368:d04a', NULL, 'querybeat_6cc61ff1f8bb4926b589ee66b4a5a061', NULL, '{"steps":[{"text":"INSERT INTO facts VALUES (''history'', ''2026-12-29 00:00:00'')"}]}', NULL, NULL, 1799020800000000, NULL, 1799020800000000, 1799020800000000, 1799020800000000, 1799020800000000, NULL, 1799020800000000);
INSERT INTO public.runs VALUES (10, 'hive', 'backfill', 'succeeded', 'admin', 'default', 8, 1, NULL, NULL, 1798588800000000, 1798502400000000, 1798588800000000, NULL, 1, NULL, 1, 2, false, 1, 0, 0, true, false, false, 'vm:23368:d04a', NULL, 'querybeat_09570b4d4f034ae29b7daefd761b63bd', NULL, '{"steps":[{"text":"INSERT INTO facts VALUES (''history'', ''2026-12-30 00:00:00'')"}]}', NULL, NULL, 1799020800000000, NULL, 1799020800000000, 1799020800000000, 1799020800000000, 1799020800000000, NULL, 1799020800000000);
INSERT INTO public.runs VALUES (11, 'hive', 'backfill', 'started', 'admin', 'default', 8, 1, NULL, NULL, 1798675200000000, 1798588800000000, 1798675200000000, NULL, 1, NULL, 1, 2, true, 1, 0, 0, true, false, false, 'vm:23368:d04a', 1799020830000000, NULL, NULL, NULL, NULL, NULL, 1799020800000000, NULL, 1799020800000000, 1799020800000000, 1799020800000000, 1799020800000000, 1799020800000000, NULL);
INSERT INTO public.schedule_links VALUES (4, 5);
INSERT INTO public.schedule_versions VALUES (1, 1, '{"steps":[{"text":"INSERT INTO facts VALUES (''latest'', ''$nominal_time$'')"}],"trigger":{"count":1,"unit":"hour"},"start":"2027-01-04T00:00:00Z"}', 'admin', 1799020800000000);
INSERT INTO public.schedule_versions VALUES (2, 1, '{"steps":[{"text":"INSERT INTO facts VALUES (''windows'', ''$window_start$'')"}],"trigger":{"count":1,"unit":"hour"},"start":"2027-01-04T00:00:00Z","catch_up":"all"}', 'admin', 1799020800000000);
INSERT INTO public.schedule_versions VALUES (3, 1, '{"steps":[{"script_location":"load.sql"}],"trigger":{"count":1,"unit":"hour"},"start":"2027-01-04T00:00:00Z"}', 'admin', 1799020800000000);
INSERT INTO public.schedule_versions VALUES (4, 1, '{"steps":[{"text":"INSERT INTO facts VALUES (''waits'', ''$nominal_time$'')"}],"trigger":{"count":1,"unit":"day"},"start":"2027-01-04T00:00:00Z","wait_for_tables":[{"schema":"default","name":"ticks","columns":[{"name":"dt","values":["%Y-%m-%d"]}]}]}', 'admin', 1799020800000000);
INSERT INTO public.schedule_versions VALUES (5, 1, '{"steps":[{"text":"INSERT INTO facts VALUES (''follows'', ''$nominal_time$'')"}],"trigger":{"count":1,"unit":"day"},"start":"2027-01-04T00:00:00Z","after":["waits"]}', 'admin', 1799020800000000);
INSERT INTO public.schedule_versions VALUES (6, 1, '{"steps":[{"text":"INSERT INTO facts VALUES (''two_steps'', ''$nominal_time$'')"},{"text":"INSERT INTO copies VALUES (''$nominal_time$'')","cluster":"outside"}],"notification":{"channels":["ops"]},"trigger":{"count":1,"unit":"day"},"start":"2027-01-04T00:00:00Z"}', 'admin', 1799020800000000);
INSERT INTO public.schedule_versions VALUES (7, 1, '{"steps":[{"text":"INSERT INTO gone VALUES (1)"}],"notification":{"channels":["ops"]},"trigger":{"count":1,"unit":"day"},"start":"2027-01-04T00:00:00Z"}', 'admin', 1799020800000000);
INSERT INTO public.schedule_versions VALUES (8, 1, '{"steps":[{"text":"INSERT INTO facts VALUES (''history'', ''$nominal_time$'')"}],"trigger":{"count":1,"unit":"day"},"start":"2027-01-04T00:00:00Z"}', 'admin', 1799020800000000);
INSERT INTO public.schedules VALUES (1, '5edc1a24-d5d9-41e8-82b7-03badb837b81', 'hive', 'latest', 'latest', 'admin', 'default', 'enabled', NULL, NULL, 1, 1799024400000000, 1799020800000000, 1799024400000000, false, 1, 0, 0, 0, NULL, NULL, 1799020800000000, 1799020800000000);
INSERT INTO public.schedules VALUES (2, '75437537-d8b8-40f2-bef3-20918d89a540', 'hive', 'windows', 'windows', 'admin', 'default', 'enabled', NULL, NULL, 1, 1799024400000000, 1799020800000000, 1799024400000000, false, 1, 0, 0, 0, NULL, NULL, 1799020800000000, 1799020800000000);
INSERT INTO public.schedules VALUES (3, 'ad2a18cc-6848-4ec3-9cdb-67b5068df985', 'hive', 'scripted', 'scripted', 'admin', 'default', 'enabled', NULL, NULL, 1, 1799024400000000, 1799020800000000, 1799024400000000, false, 1, 0, 0, 0, NULL, NULL, 1799020800000000, 1799020800000000);
INSERT INTO public.schedules VALUES (4, '7102d77e-0726-471e-b6e3-865bcf4b3cee', 'hive', 'waits', 'waits', 'admin', 'default', 'enabled', NULL, NULL, 1, 1799107200000000, 1799020800000000, 1799107200000000, false, 1, 0, 0, 0, NULL, NULL, 1799020800000000, 1799020800000000);
INSERT INTO public.schedules VALUES (5, '79cedd9f-2208-4e8d-85dd-155402bb100b', 'hive', 'follows', 'follows', 'admin', 'default', 'enabled', NULL, NULL, 1, 1799107200000000, 1799020800000000, 1799107200000000, false, 1, 0, 0, 0, NULL, NULL, 1799020800000000, 1799020800000000);
INSERT INTO public.schedules VALUES (6, 'cd47fdbe-82d1-4ce6-bd7f-089f08ee0c8c', 'hive', 'two_steps', 'two_steps', 'admin', 'default', 'enabled', NULL, NULL, 1, 1799107200000000, 1799020800000000, 1799107200000000, false, 1, 0, 0, 0, NULL, NULL, 1799020800000000, 1799020800000000);
INSERT INTO public.schedules VALUES (7, '0f38f52a-09d4-445d-854c-80c56ef3619a', 'hive', 'fails', 'fails', 'admin', 'default', 'enabled', NULL, NULL, 1, 1799107200000000, 1799020800000000, 1799107200000000, false, 1, 1, 0, 0, NULL, NULL, 1799020800000000, 1799020800000000);
INSERT INTO public.schedules VALUES (8, '9d04b86d-eb0d-4c70-91c8-3085d817e8d3', 'hive', 'history', 'history', 'admin', 'default', 'enabled', NULL, NULL, 1, 1799107200000000, 1799020800000000, 1799107200000000, true, 1, 0, 0, 0, NULL, NULL, 1799020800000000, 1799020800000000);
INSERT INTO public.slot_spans VALUES (2, 1799017200000000, 1799020800000000, 'succeeded', '');
INSERT INTO public.slot_spans VALUES (1, 1799017200000000, 1799020800000000, 'succeeded', '');
INSERT INTO public.slot_spans VALUES (7, 1798934400000000, 1799020800000000, 'failed', 'failed');
INSERT INTO public.slot_spans VALUES (8, 1798934400000000, 1799020800000000, 'succeeded', '');
INSERT INTO public.slot_spans VALUES (3, 1799017200000000, 1799020800000000, 'succeeded', '');
INSERT INTO public.slot_spans VALUES (8, 1798416000000000, 1798588800000000, 'succeeded', '');
INSERT INTO public.tokens VALUES (1, 1, '47c8e4c65465d4fc909a25eb211259a97cc002afe7c2520037ce263964e3d44d', 'admin.token', 1799020800000000, NULL, NULL);
INSERT INTO public.tokens VALUES (2, 2, '856c453047f21de72cf85dd65b3a786a522ea4b8f89296b885010b3e1fe50d18', 'first', 1799020800000000, NULL, NULL);
INSERT INTO public.user_groups VALUES (1, 'system-admin');
INSERT INTO public.user_groups VALUES (2, 'system-user');
INSERT INTO public.users VALUES (1, 'admin', 'admin', NULL, 'regular', false, 1799020800000000);
INSERT INTO public.users VALUES (2, 'ana', 'ana', NULL, 'regular', false, 1799020800000000);
SELECT pg_catalog.setval('public.access_generation_id_seq', 1, false);
SELECT pg_catalog.setval('public.audit_log_id_seq', 11, true);
SELECT pg_catalog.setval('public.backfills_id_seq', 1, true);
SELECT pg_catalog.setval('public.outbox_id_seq', 2, true);
SELECT pg_catalog.setval('public.roles_id_seq', 2, true);
SELECT pg_catalog.setval('public.run_logs_id_seq', 7, true);
SELECT pg_catalog.setval('public.runs_id_seq', 14, true);
SELECT pg_catalog.setval('public.schedules_id_seq', 8, true);
SELECT pg_catalog.setval('public.tokens_id_seq', 2, true);
SELECT pg_catalog.setval('public.user_groups_id_seq', 2, true);
SELECT pg_catalog.setval('public.users_id_seq', 2, true);
ALTER TABLE ONLY public.access_generation
    ADD CONSTRAINT access_generation_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.audit_log
    ADD CONSTRAINT audit_log_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.auto_disables
    ADD CONSTRAINT auto_disables_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.backfills
    ADD CONSTRAINT backfills_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.channels
    ADD CONSTRAINT channels_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.cluster_keepers
    ADD CONSTRAINT cluster_keepers_pkey PRIMARY KEY (namespace, cluster);
ALTER TABLE ONLY public.clusters
    ADD CONSTRAINT clusters_pkey PRIMARY KEY (namespace, name);
ALTER TABLE ONLY public.group_members
    ADD CONSTRAINT group_members_pkey PRIMARY KEY (group_id, user_id);
ALTER TABLE ONLY public.group_roles
    ADD CONSTRAINT group_roles_pkey PRIMARY KEY (group_id, role_id);
ALTER TABLE ONLY public.nodes
    ADD CONSTRAINT nodes_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.outages
    ADD CONSTRAINT outages_pkey PRIMARY KEY (cluster, channel_id);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.roles
    ADD CONSTRAINT roles_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.run_attempts
    ADD CONSTRAINT run_attempts_pkey PRIMARY KEY (run_id, number);
ALTER TABLE ONLY public.run_logs
    ADD CONSTRAINT run_logs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.run_results
    ADD CONSTRAINT run_results_pkey PRIMARY KEY (run_id, step);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.schedule_links
    ADD CONSTRAINT schedule_links_pkey PRIMARY KEY (upstream_id, schedule_id);
ALTER TABLE ONLY public.schedule_policies
    ADD CONSTRAINT schedule_policies_pkey PRIMARY KEY (schedule_id);
ALTER TABLE ONLY public.schedule_versions
    ADD CONSTRAINT schedule_versions_pkey PRIMARY KEY (schedule_id, number);
ALTER TABLE ONLY public.schedules
    ADD CONSTRAINT schedules_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.sign_ins
    ADD CONSTRAINT sign_ins_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY public.slot_spans
    ADD CONSTRAINT slot_spans_pkey PRIMARY KEY (schedule_id, after_time);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.user_groups
    ADD CONSTRAINT user_groups_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.users
    ADD CONSTRAINT users_pkey PRIMARY KEY (id);
CREATE INDEX audit_log_at ON public.audit_log USING btree (at);
CREATE UNIQUE INDEX channels_name ON public.channels USING btree (name_key);
CREATE INDEX outbox_digest ON public.outbox USING btree (digest_id) WHERE (digest_id IS NOT NULL);
CREATE INDEX outbox_sent ON public.outbox USING btree (sent_at) WHERE (sent_at IS NOT NULL);
CREATE INDEX outbox_unsent ON public.outbox USING btree (channel_id, due_at) WHERE (sent_at IS NULL);
CREATE INDEX run_logs_run ON public.run_logs USING btree (run_id, id);
CREATE INDEX runs_backfill ON public.runs USING btree (backfill_id) WHERE (backfill_id IS NOT NULL);
CREATE INDEX runs_claimable ON public.runs USING btree (namespace, cluster, priority, ready_at, id) WHERE ((state = 'queued'::text) AND placed);
CREATE INDEX runs_finished ON public.runs USING btree (namespace, finished_at) WHERE (finished_at IS NOT NULL);
CREATE INDEX runs_history ON public.runs USING btree (schedule_id, id);
CREATE INDEX runs_leased ON public.runs USING btree (namespace, cluster) WHERE (lease_until IS NOT NULL);
CREATE INDEX runs_placed ON public.runs USING btree (schedule_id) WHERE placed;
CREATE INDEX runs_probe ON public.runs USING btree (namespace, probe_at) WHERE (probe_at IS NOT NULL);
CREATE UNIQUE INDEX runs_slot ON public.runs USING btree (schedule_id, nominal_time, rerun_number);
CREATE INDEX runs_troubled ON public.runs USING btree (namespace, finished_at) WHERE (state = ANY (ARRAY['failed'::text, 'expired'::text, 'lost'::text]));
CREATE INDEX runs_unplaced ON public.runs USING btree (schedule_id, priority, nominal_time) WHERE ((NOT placed) AND (finished_at IS NULL) AND (probe_at IS NULL));
CREATE INDEX schedule_links_schedule ON public.schedule_links USING btree (schedule_id);
CREATE INDEX schedules_ailing ON public.schedules USING btree (namespace, id) WHERE ((failure_streak > 0) OR (broken IS NOT NULL));
CREATE INDEX schedules_deadline ON public.schedules USING btree (namespace, deadline_at) WHERE (deadline_at IS NOT NULL);
CREATE INDEX schedules_due ON public.schedules USING btree (namespace, due_at) WHERE (due_at IS NOT NULL);
CREATE UNIQUE INDEX schedules_name ON public.schedules USING btree (namespace, name_key);
CREATE INDEX slot_spans_unmended ON public.slot_spans USING btree (after_time) WHERE (outcome = ANY (ARRAY['failed'::text, 'lost'::text]));
CREATE UNIQUE INDEX tokens_digest ON public.tokens USING btree (digest);
CREATE INDEX tokens_user ON public.tokens USING btree (user_id);
CREATE UNIQUE INDEX users_name ON public.users USING btree (name_key);
ALTER TABLE ONLY public.group_members
    ADD CONSTRAINT group_members_group_id_fkey FOREIGN KEY (group_id) REFERENCES public.user_groups(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.group_members
    ADD CONSTRAINT group_members_user_id_fkey FOREIGN KEY (user_id) REFERENCES public.users(id);
ALTER TABLE ONLY public.group_roles
    ADD CONSTRAINT group_roles_group_id_fkey FOREIGN KEY (group_id) REFERENCES public.user_groups(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.group_roles
    ADD CONSTRAINT group_roles_role_id_fkey FOREIGN KEY (role_id) REFERENCES public.roles(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_user_id_fkey FOREIGN KEY (user_id) REFERENCES public.users(id);
