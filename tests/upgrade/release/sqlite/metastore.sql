BEGIN TRANSACTION;
CREATE TABLE access_generation (
	id INTEGER NOT NULL, 
	number BIGINT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "access_generation" VALUES(1,2);
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0006');
CREATE TABLE audit_log (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	at BIGINT NOT NULL, 
	user_name TEXT NOT NULL, 
	door TEXT NOT NULL, 
	action TEXT NOT NULL, 
	target TEXT NOT NULL, 
	detail TEXT NOT NULL, 
	refused BOOLEAN NOT NULL
);
INSERT INTO "audit_log" VALUES(1,1799020800000000,'admin','sql','user.add','ana','groups: system-user',0);
INSERT INTO "audit_log" VALUES(2,1799020800000000,'admin','sql','channel.add','ops','JSON',0);
INSERT INTO "audit_log" VALUES(3,1799020800000000,'admin','sql','schedule.create','latest','owner: admin',0);
INSERT INTO "audit_log" VALUES(4,1799020800000000,'admin','sql','schedule.create','windows','owner: admin',0);
INSERT INTO "audit_log" VALUES(5,1799020800000000,'admin','sql','schedule.create','scripted','owner: admin',0);
INSERT INTO "audit_log" VALUES(6,1799020800000000,'admin','sql','schedule.create','waits','owner: admin',0);
INSERT INTO "audit_log" VALUES(7,1799020800000000,'admin','sql','schedule.create','follows','owner: admin',0);
INSERT INTO "audit_log" VALUES(8,1799020800000000,'admin','sql','schedule.create','two_steps','owner: admin',0);
INSERT INTO "audit_log" VALUES(9,1799020800000000,'admin','sql','schedule.create','fails','owner: admin',0);
INSERT INTO "audit_log" VALUES(10,1799020800000000,'admin','sql','schedule.create','history','owner: admin',0);
INSERT INTO "audit_log" VALUES(11,1799020800000000,'admin','sql','backfill.start','history','backfill 1: owed slots from 2026-12-29T00:00:00Z to 2027-01-04T00:00:00Z',0);
INSERT INTO "audit_log" VALUES(12,1799020800000000,'admin','sql','backup.take','hive','',0);
CREATE TABLE auto_disables (
	id BIGINT NOT NULL, 
	schedule_id BIGINT NOT NULL, 
	happened_at BIGINT NOT NULL, 
	message TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE backfills (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	namespace TEXT NOT NULL, 
	schedule_id BIGINT, 
	author TEXT NOT NULL, 
	words TEXT NOT NULL, 
	total BIGINT NOT NULL, 
	created_at BIGINT NOT NULL, 
	cancelled_at BIGINT
);
INSERT INTO "backfills" VALUES(1,'hive',8,'admin','owed slots from 2026-12-29T00:00:00Z to 2027-01-04T00:00:00Z',6,1799020800000000,NULL);
CREATE TABLE channels (
	id BIGINT NOT NULL, 
	name TEXT NOT NULL, 
	name_key TEXT NOT NULL, 
	url TEXT NOT NULL, 
	service TEXT NOT NULL, 
	fallback BOOLEAN NOT NULL, 
	fallback_user TEXT, 
	failures INTEGER NOT NULL, 
	last_error TEXT, 
	last_sent_at BIGINT, 
	courier TEXT, 
	held_until BIGINT, 
	PRIMARY KEY (id)
);
INSERT INTO "channels" VALUES(1,'ops','ops','json://127.0.0.1:9/ops','JSON',0,NULL,0,NULL,NULL,NULL,NULL);
CREATE TABLE cluster_keepers (
	namespace TEXT NOT NULL, 
	cluster TEXT NOT NULL, 
	node TEXT, 
	visited_at BIGINT, 
	PRIMARY KEY (namespace, cluster)
);
CREATE TABLE clusters (
	namespace TEXT NOT NULL, 
	name TEXT NOT NULL, 
	engine TEXT NOT NULL, 
	state TEXT NOT NULL, 
	state_since BIGINT NOT NULL, 
	paused BOOLEAN NOT NULL, 
	error TEXT, 
	max_running INTEGER, 
	size INTEGER, 
	file_id TEXT, 
	PRIMARY KEY (namespace, name)
);
INSERT INTO "clusters" VALUES('hive','default','duckdb','up',1799020800000000,0,NULL,NULL,NULL,'ac84938c-f04c-4be2-8571-1544ff4aeaff');
INSERT INTO "clusters" VALUES('hive','outside','sqlite','down',1799020800000000,0,'Cannot connect to cluster ''outside'': unable to open database file',NULL,NULL,NULL);
CREATE TABLE group_members (
	group_id BIGINT NOT NULL, 
	user_id BIGINT NOT NULL, 
	PRIMARY KEY (group_id, user_id), 
	FOREIGN KEY(group_id) REFERENCES user_groups (id) ON DELETE CASCADE, 
	FOREIGN KEY(user_id) REFERENCES users (id)
);
INSERT INTO "group_members" VALUES(1,1);
INSERT INTO "group_members" VALUES(2,2);
CREATE TABLE group_roles (
	group_id BIGINT NOT NULL, 
	role_id BIGINT NOT NULL, 
	PRIMARY KEY (group_id, role_id), 
	FOREIGN KEY(group_id) REFERENCES user_groups (id) ON DELETE CASCADE, 
	FOREIGN KEY(role_id) REFERENCES roles (id) ON DELETE CASCADE
);
INSERT INTO "group_roles" VALUES(1,1);
INSERT INTO "group_roles" VALUES(2,2);
CREATE TABLE nodes (
	name TEXT NOT NULL, 
	namespace TEXT NOT NULL, 
	executes BOOLEAN NOT NULL, 
	workers INTEGER NOT NULL, 
	clusters TEXT NOT NULL, 
	started_at BIGINT NOT NULL, 
	alive_until BIGINT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "nodes" VALUES('vm:23368:3c9e','hive',1,16,'["default","outside"]',1799020800000000,1799020830000000);
CREATE TABLE outages (
	cluster TEXT NOT NULL, 
	channel_id BIGINT NOT NULL, 
	told_at BIGINT NOT NULL, 
	late_slots INTEGER NOT NULL, 
	PRIMARY KEY (cluster, channel_id)
);
INSERT INTO "outages" VALUES('outside',1,1799020800000000,0);
CREATE TABLE outbox (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	channel_id BIGINT NOT NULL, 
	alert TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	schedule_name TEXT, 
	for_digest BOOLEAN NOT NULL, 
	digest_id BIGINT, 
	attempts INTEGER NOT NULL, 
	created_at BIGINT NOT NULL, 
	due_at BIGINT NOT NULL, 
	sent_at BIGINT
);
INSERT INTO "outbox" VALUES(1,1,'{"kind":"failed","notification":{},"owner":"admin","schedule_id":7,"schedule_name":"fails","run_id":7,"nominal_time":"2027-01-04T00:00:00Z","cluster":"default","detail":"Table not found: default.gone. SHOW TABLES lists those that you may use."}','failed','fails',0,NULL,0,1799020800000000,1799020800000000,NULL);
INSERT INTO "outbox" VALUES(2,1,'{"kind":"cluster_down","notification":{},"owner":"admin","schedule_id":6,"schedule_name":"two_steps","run_id":6,"nominal_time":"2027-01-04T00:00:00Z","cluster":"outside","detail":"Cannot connect to cluster ''outside'': unable to open database file"}','cluster_down','two_steps',0,NULL,0,1799020800000000,1799020800000000,NULL);
CREATE TABLE roles (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name TEXT NOT NULL, 
	rules TEXT NOT NULL
);
INSERT INTO "roles" VALUES(1,'system-admin','[{"rights":["admin"]}]');
INSERT INTO "roles" VALUES(2,'system-user','[{"rights":["read","clone","create"]},{"rights":["read_users","submit_command"]},{"rights":["use_cluster"],"clusters":["default"]}]');
CREATE TABLE run_attempts (
	run_id BIGINT NOT NULL, 
	number INTEGER NOT NULL, 
	state TEXT NOT NULL, 
	node TEXT, 
	query_id TEXT, 
	error TEXT, 
	started_at BIGINT NOT NULL, 
	finished_at BIGINT NOT NULL, 
	PRIMARY KEY (run_id, number)
);
INSERT INTO "run_attempts" VALUES(6,1,'lost','vm:23368:3c9e','querybeat_78aa7d9831c649b3af3b10067b321a25','Cannot connect to cluster ''outside'': unable to open database file',1799020800000000,1799020800000000);
CREATE TABLE run_logs (
	id INTEGER NOT NULL, 
	run_id BIGINT NOT NULL, 
	text TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "run_logs" VALUES(1,1,'Wrote 1 row(s) to default.facts.
');
INSERT INTO "run_logs" VALUES(2,2,'Wrote 1 row(s) to default.facts.
');
INSERT INTO "run_logs" VALUES(3,6,'Step 1 of 2
Wrote 1 row(s) to default.facts.
Step 2 of 2
');
INSERT INTO "run_logs" VALUES(4,8,'Wrote 1 row(s) to default.facts.
');
INSERT INTO "run_logs" VALUES(5,3,'Wrote 1 row(s) to default.facts.
');
INSERT INTO "run_logs" VALUES(6,9,'Wrote 1 row(s) to default.facts.
');
INSERT INTO "run_logs" VALUES(7,10,'Wrote 1 row(s) to default.facts.
');
CREATE TABLE run_results (
	run_id BIGINT NOT NULL, 
	step INTEGER NOT NULL, 
	result TEXT NOT NULL, 
	PRIMARY KEY (run_id, step)
);
CREATE TABLE runs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	namespace TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	state TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	cluster TEXT NOT NULL, 
	schedule_id BIGINT, 
	version INTEGER, 
	job TEXT, 
	uuid TEXT, 
	nominal_time BIGINT NOT NULL, 
	window_start BIGINT NOT NULL, 
	window_end BIGINT NOT NULL, 
	sequence BIGINT, 
	rerun_number INTEGER, 
	rerun_of BIGINT, 
	backfill_id BIGINT, 
	priority INTEGER NOT NULL, 
	placed BOOLEAN NOT NULL, 
	attempt INTEGER NOT NULL, 
	retries_used INTEGER NOT NULL, 
	step INTEGER NOT NULL, 
	covered BOOLEAN NOT NULL, 
	in_doubt BOOLEAN NOT NULL, 
	cancel_requested BOOLEAN NOT NULL, 
	node TEXT, 
	lease_until BIGINT, 
	query_id TEXT, 
	error TEXT, 
	rendered TEXT, 
	inputs TEXT, 
	probe_at BIGINT, 
	created_at BIGINT NOT NULL, 
	waiting_since BIGINT, 
	queued_at BIGINT, 
	ready_at BIGINT, 
	started_at BIGINT, 
	attempt_started_at BIGINT, 
	reported_at BIGINT, 
	finished_at BIGINT, 
	CONSTRAINT runs_finish_time CHECK ((finished_at IS NULL) = (state IN ('waiting', 'queued', 'started', 'running'))), 
	CONSTRAINT runs_lease CHECK ((lease_until IS NOT NULL) = (state IN ('started', 'running')))
);
INSERT INTO "runs" VALUES(1,'hive','slot','succeeded','admin','default',1,1,NULL,NULL,1799020800000000,1799017200000000,1799020800000000,1,1,NULL,NULL,0,0,1,0,0,1,0,0,'vm:23368:3c9e',NULL,'querybeat_403b3eacb2e2464786c7e9a820f30467',NULL,'{"steps":[{"text":"INSERT INTO facts VALUES (''latest'', ''2027-01-04 00:00:00'')"}]}',NULL,NULL,1799020800000000,NULL,1799020800000000,1799020800000000,1799020800000000,1799020800000000,NULL,1799020800000000);
INSERT INTO "runs" VALUES(2,'hive','slot','succeeded','admin','default',2,1,NULL,NULL,1799020800000000,1799017200000000,1799020800000000,1,1,NULL,NULL,0,0,1,0,0,1,0,0,'vm:23368:3c9e',NULL,'querybeat_d2eeee5038d741679d6efd10673eabac',NULL,'{"steps":[{"text":"INSERT INTO facts VALUES (''windows'', ''2027-01-03 23:00:00'')"}]}',NULL,NULL,1799020800000000,NULL,1799020800000000,1799020800000000,1799020800000000,1799020800000000,NULL,1799020800000000);
INSERT INTO "runs" VALUES(3,'hive','slot','succeeded','admin','default',3,1,NULL,NULL,1799020800000000,1799017200000000,1799020800000000,1,1,NULL,NULL,0,0,1,0,0,1,0,0,'vm:23368:3c9e',NULL,'querybeat_d68e8f807771451cac941ed7296b05dc',NULL,'{"steps":[{"text":"INSERT INTO facts VALUES (''scripted'', ''2027-01-03 23:00:00'')","script_location":"load.sql"}]}',NULL,NULL,1799020800000000,NULL,1799020800000000,1799020800000000,1799020800000000,1799020800000000,NULL,1799020800000000);
INSERT INTO "runs" VALUES(4,'hive','slot','waiting','admin','default',4,1,NULL,NULL,1799020800000000,1798934400000000,1799020800000000,1,1,NULL,NULL,0,1,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,'{"missing":["default.ticks/dt=2027-01-04"]}',1799020805000000,1799020800000000,1799020800000000,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(5,'hive','slot','waiting','admin','default',5,1,NULL,NULL,1799020800000000,1798934400000000,1799020800000000,1,1,NULL,NULL,0,1,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,'{"missing":["schedule waits, slot 2027-01-04T00:00:00Z (not finished)"]}',1799020805000000,1799020800000000,1799020800000000,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(6,'hive','slot','queued','admin','default',6,1,NULL,NULL,1799020800000000,1798934400000000,1799020800000000,1,1,NULL,NULL,0,1,1,0,1,0,0,0,'vm:23368:3c9e',NULL,'querybeat_78aa7d9831c649b3af3b10067b321a25','Cannot connect to cluster ''outside'': unable to open database file','{"steps":[{"text":"INSERT INTO facts VALUES (''two_steps'', ''2027-01-04 00:00:00'')"},{"text":"INSERT INTO copies VALUES (''2027-01-04 00:00:00'')","cluster":"outside"}]}',NULL,NULL,1799020800000000,NULL,1799020800000000,1799020801000000,1799020800000000,1799020800000000,NULL,NULL);
INSERT INTO "runs" VALUES(7,'hive','slot','failed','admin','default',7,1,NULL,NULL,1799020800000000,1798934400000000,1799020800000000,1,1,NULL,NULL,0,0,1,0,0,1,0,0,'vm:23368:3c9e',NULL,'querybeat_bc550d1ea8534b619872866d342b75d7','Table not found: default.gone. SHOW TABLES lists those that you may use.',NULL,NULL,NULL,1799020800000000,NULL,1799020800000000,1799020800000000,1799020800000000,1799020800000000,NULL,1799020800000000);
INSERT INTO "runs" VALUES(8,'hive','slot','succeeded','admin','default',8,1,NULL,NULL,1799020800000000,1798934400000000,1799020800000000,1,1,NULL,NULL,0,0,1,0,0,1,0,0,'vm:23368:3c9e',NULL,'querybeat_2502bcc5606c4ec9996b5b5f94632039',NULL,'{"steps":[{"text":"INSERT INTO facts VALUES (''history'', ''2027-01-04 00:00:00'')"}]}',NULL,NULL,1799020800000000,NULL,1799020800000000,1799020800000000,1799020800000000,1799020800000000,NULL,1799020800000000);
INSERT INTO "runs" VALUES(9,'hive','backfill','succeeded','admin','default',8,1,NULL,NULL,1798502400000000,1798416000000000,1798502400000000,NULL,1,NULL,1,2,0,1,0,0,1,0,0,'vm:23368:3c9e',NULL,'querybeat_bc4d4526069c41caa53636198bd23ff2',NULL,'{"steps":[{"text":"INSERT INTO facts VALUES (''history'', ''2026-12-29 00:00:00'')"}]}',NULL,NULL,1799020800000000,NULL,1799020800000000,1799020800000000,1799020800000000,1799020800000000,NULL,1799020800000000);
INSERT INTO "runs" VALUES(10,'hive','backfill','succeeded','admin','default',8,1,NULL,NULL,1798588800000000,1798502400000000,1798588800000000,NULL,1,NULL,1,2,0,1,0,0,1,0,0,'vm:23368:3c9e',NULL,'querybeat_a640cd85b1f046a49315211bc66056e2',NULL,'{"steps":[{"text":"INSERT INTO facts VALUES (''history'', ''2026-12-30 00:00:00'')"}]}',NULL,NULL,1799020800000000,NULL,1799020800000000,1799020800000000,1799020800000000,1799020800000000,NULL,1799020800000000);
INSERT INTO "runs" VALUES(11,'hive','backfill','started','admin','default',8,1,NULL,NULL,1798675200000000,1798588800000000,1798675200000000,NULL,1,NULL,1,2,1,1,0,0,1,0,0,'vm:23368:3c9e',1799020830000000,NULL,NULL,NULL,NULL,NULL,1799020800000000,NULL,1799020800000000,1799020800000000,1799020800000000,1799020800000000,1799020800000000,NULL);
INSERT INTO "runs" VALUES(12,'hive','backfill','queued','admin','default',8,1,NULL,NULL,1798761600000000,1798675200000000,1798761600000000,NULL,1,NULL,1,2,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1799020800000000,NULL,1799020800000000,1799020800000000,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(13,'hive','backfill','queued','admin','default',8,1,NULL,NULL,1798848000000000,1798761600000000,1798848000000000,NULL,1,NULL,1,2,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1799020800000000,NULL,1799020800000000,1799020800000000,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(14,'hive','backfill','queued','admin','default',8,1,NULL,NULL,1798934400000000,1798848000000000,1798934400000000,NULL,1,NULL,1,2,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1799020800000000,NULL,1799020800000000,1799020800000000,NULL,NULL,NULL,NULL);
CREATE TABLE schedule_links (
	upstream_id BIGINT NOT NULL, 
	schedule_id BIGINT NOT NULL, 
	PRIMARY KEY (upstream_id, schedule_id)
);
INSERT INTO "schedule_links" VALUES(4,5);
CREATE TABLE schedule_policies (
	schedule_id BIGINT NOT NULL, 
	entries TEXT NOT NULL, 
	PRIMARY KEY (schedule_id)
);
CREATE TABLE schedule_versions (
	schedule_id BIGINT NOT NULL, 
	number INTEGER NOT NULL, 
	definition TEXT NOT NULL, 
	author TEXT NOT NULL, 
	created_at BIGINT NOT NULL, 
	PRIMARY KEY (schedule_id, number)
);
INSERT INTO "schedule_versions" VALUES(1,1,'{"steps":[{"text":"INSERT INTO facts VALUES (''latest'', ''$nominal_time$'')"}],"trigger":{"count":1,"unit":"hour"},"start":"2027-01-04T00:00:00Z"}','admin',1799020800000000);
INSERT INTO "schedule_versions" VALUES(2,1,'{"steps":[{"text":"INSERT INTO facts VALUES (''windows'', ''$window_start$'')"}],"trigger":{"count":1,"unit":"hour"},"start":"2027-01-04T00:00:00Z","catch_up":"all"}','admin',1799020800000000);
INSERT INTO "schedule_versions" VALUES(3,1,'{"steps":[{"script_location":"load.sql"}],"trigger":{"count":1,"unit":"hour"},"start":"2027-01-04T00:00:00Z"}','admin',1799020800000000);
INSERT INTO "schedule_versions" VALUES(4,1,'{"steps":[{"text":"INSERT INTO facts VALUES (''waits'', ''$nominal_time$'')"}],"trigger":{"count":1,"unit":"day"},"start":"2027-01-04T00:00:00Z","wait_for_tables":[{"schema":"default","name":"ticks","columns":[{"name":"dt","values":["%Y-%m-%d"]}]}]}','admin',1799020800000000);
INSERT INTO "schedule_versions" VALUES(5,1,'{"steps":[{"text":"INSERT INTO facts VALUES (''follows'', ''$nominal_time$'')"}],"trigger":{"count":1,"unit":"day"},"start":"2027-01-04T00:00:00Z","after":["waits"]}','admin',1799020800000000);
INSERT INTO "schedule_versions" VALUES(6,1,'{"steps":[{"text":"INSERT INTO facts VALUES (''two_steps'', ''$nominal_time$'')"},{"text":"INSERT INTO copies VALUES (''$nominal_time$'')","cluster":"outside"}],"notification":{"channels":["ops"]},"trigger":{"count":1,"unit":"day"},"start":"2027-01-04T00:00:00Z"}','admin',1799020800000000);
INSERT INTO "schedule_versions" VALUES(7,1,'{"steps":[{"text":"INSERT INTO gone VALUES (1)"}],"notification":{"channels":["ops"]},"trigger":{"count":1,"unit":"day"},"start":"2027-01-04T00:00:00Z"}','admin',1799020800000000);
INSERT INTO "schedule_versions" VALUES(8,1,'{"steps":[{"text":"INSERT INTO facts VALUES (''history'', ''$nominal_time$'')"}],"trigger":{"count":1,"unit":"day"},"start":"2027-01-04T00:00:00Z"}','admin',1799020800000000);
CREATE TABLE schedules (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	uuid TEXT NOT NULL, 
	namespace TEXT NOT NULL, 
	name TEXT NOT NULL, 
	name_key TEXT, 
	owner TEXT NOT NULL, 
	cluster TEXT NOT NULL, 
	state TEXT NOT NULL, 
	state_reason TEXT, 
	broken TEXT, 
	version INTEGER NOT NULL, 
	next_slot BIGINT, 
	last_slot BIGINT, 
	due_at BIGINT, 
	blocked BOOLEAN NOT NULL, 
	sequence BIGINT NOT NULL, 
	failure_streak INTEGER NOT NULL, 
	skips_left INTEGER NOT NULL, 
	pruned_rerun INTEGER NOT NULL, 
	deadline_slot BIGINT, 
	deadline_at BIGINT, 
	created_at BIGINT NOT NULL, 
	updated_at BIGINT NOT NULL
);
INSERT INTO "schedules" VALUES(1,'1973f55e-40c0-4bc2-ad8b-cd65b7ead763','hive','latest','latest','admin','default','enabled',NULL,NULL,1,1799024400000000,1799020800000000,1799024400000000,0,1,0,0,0,NULL,NULL,1799020800000000,1799020800000000);
INSERT INTO "schedules" VALUES(2,'b70c6fe1-818e-4949-b528-3bad084d8009','hive','windows','windows','admin','default','enabled',NULL,NULL,1,1799024400000000,1799020800000000,1799024400000000,0,1,0,0,0,NULL,NULL,1799020800000000,1799020800000000);
INSERT INTO "schedules" VALUES(3,'7becafa2-6b1b-4017-a624-cec353b2412e','hive','scripted','scripted','admin','default','enabled',NULL,NULL,1,1799024400000000,1799020800000000,1799024400000000,0,1,0,0,0,NULL,NULL,1799020800000000,1799020800000000);
INSERT INTO "schedules" VALUES(4,'7b3dcd5f-5736-41a8-b80e-6fc31ec54b75','hive','waits','waits','admin','default','enabled',NULL,NULL,1,1799107200000000,1799020800000000,1799107200000000,0,1,0,0,0,NULL,NULL,1799020800000000,1799020800000000);
INSERT INTO "schedules" VALUES(5,'8bd08e48-43f7-4f5a-a6c2-753d46e9cede','hive','follows','follows','admin','default','enabled',NULL,NULL,1,1799107200000000,1799020800000000,1799107200000000,0,1,0,0,0,NULL,NULL,1799020800000000,1799020800000000);
INSERT INTO "schedules" VALUES(6,'e4949572-0440-4044-a792-c0198cfcca9b','hive','two_steps','two_steps','admin','default','enabled',NULL,NULL,1,1799107200000000,1799020800000000,1799107200000000,0,1,0,0,0,NULL,NULL,1799020800000000,1799020800000000);
INSERT INTO "schedules" VALUES(7,'94ac69ab-1769-4d6a-91dd-dac26dce3beb','hive','fails','fails','admin','default','enabled',NULL,NULL,1,1799107200000000,1799020800000000,1799107200000000,0,1,1,0,0,NULL,NULL,1799020800000000,1799020800000000);
INSERT INTO "schedules" VALUES(8,'1c2e7a36-bb6a-4011-8edd-17fedd4a1484','hive','history','history','admin','default','enabled',NULL,NULL,1,1799107200000000,1799020800000000,1799107200000000,1,1,0,0,0,NULL,NULL,1799020800000000,1799020800000000);
CREATE TABLE sign_ins (
	digest TEXT NOT NULL, 
	token_digest TEXT NOT NULL, 
	is_link BOOLEAN NOT NULL, 
	expires_at BIGINT NOT NULL, 
	PRIMARY KEY (digest)
);
CREATE TABLE slot_spans (
	schedule_id BIGINT NOT NULL, 
	after_time BIGINT NOT NULL, 
	last_time BIGINT NOT NULL, 
	outcome TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	PRIMARY KEY (schedule_id, after_time)
)
 WITHOUT ROWID

;
INSERT INTO "slot_spans" VALUES(1,1799017200000000,1799020800000000,'succeeded','');
INSERT INTO "slot_spans" VALUES(2,1799017200000000,1799020800000000,'succeeded','');
INSERT INTO "slot_spans" VALUES(3,1799017200000000,1799020800000000,'succeeded','');
INSERT INTO "slot_spans" VALUES(7,1798934400000000,1799020800000000,'failed','failed');
INSERT INTO "slot_spans" VALUES(8,1798416000000000,1798588800000000,'succeeded','');
INSERT INTO "slot_spans" VALUES(8,1798934400000000,1799020800000000,'succeeded','');
CREATE TABLE tokens (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	user_id BIGINT NOT NULL, 
	digest TEXT NOT NULL, 
	label TEXT NOT NULL, 
	created_at BIGINT NOT NULL, 
	expires_at BIGINT, 
	revoked_at BIGINT, 
	FOREIGN KEY(user_id) REFERENCES users (id)
);
INSERT INTO "tokens" VALUES(1,1,'581f478433dbc3b9681298a856433d7747e866a85a34efe5f5694187b7bf4afe','admin.token',1799020800000000,NULL,NULL);
INSERT INTO "tokens" VALUES(2,2,'78874bf10e5917dc877ab1b287593f03ff1ec18595dcba9036f3e4dc569579d1','first',1799020800000000,NULL,NULL);
CREATE TABLE user_groups (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name TEXT NOT NULL
);
INSERT INTO "user_groups" VALUES(1,'system-admin');
INSERT INTO "user_groups" VALUES(2,'system-user');
CREATE TABLE users (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name TEXT NOT NULL, 
	name_key TEXT NOT NULL, 
	email TEXT, 
	kind TEXT NOT NULL, 
	disabled BOOLEAN NOT NULL, 
	created_at BIGINT NOT NULL
);
INSERT INTO "users" VALUES(1,'admin','admin',NULL,'regular',0,1799020800000000);
INSERT INTO "users" VALUES(2,'ana','ana',NULL,'regular',0,1799020800000000);
CREATE INDEX schedules_deadline ON schedules (namespace, deadline_at) WHERE deadline_at IS NOT NULL;
CREATE INDEX schedules_due ON schedules (namespace, due_at) WHERE due_at IS NOT NULL;
CREATE UNIQUE INDEX schedules_name ON schedules (namespace, name_key);
CREATE INDEX schedule_links_schedule ON schedule_links (schedule_id);
CREATE INDEX runs_backfill ON runs (backfill_id) WHERE backfill_id IS NOT NULL;
CREATE INDEX runs_claimable ON runs (namespace, cluster, priority, ready_at, id) WHERE state = 'queued' AND placed;
CREATE INDEX runs_finished ON runs (namespace, finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX runs_history ON runs (schedule_id, id);
CREATE INDEX runs_leased ON runs (namespace, cluster) WHERE lease_until IS NOT NULL;
CREATE INDEX runs_placed ON runs (schedule_id) WHERE placed;
CREATE INDEX runs_probe ON runs (namespace, probe_at) WHERE probe_at IS NOT NULL;
CREATE UNIQUE INDEX runs_slot ON runs (schedule_id, nominal_time, rerun_number);
CREATE INDEX runs_troubled ON runs (namespace, finished_at) WHERE state IN ('failed', 'expired', 'lost');
CREATE INDEX runs_unplaced ON runs (schedule_id, priority, nominal_time) WHERE NOT placed AND finished_at IS NULL AND probe_at IS NULL;
CREATE INDEX run_logs_run ON run_logs (run_id, id);
CREATE UNIQUE INDEX users_name ON users (name_key);
CREATE UNIQUE INDEX tokens_digest ON tokens (digest);
CREATE INDEX tokens_user ON tokens (user_id);
CREATE INDEX audit_log_at ON audit_log (at);
CREATE UNIQUE INDEX channels_name ON channels (name_key);
CREATE INDEX outbox_digest ON outbox (digest_id) WHERE digest_id IS NOT NULL;
CREATE INDEX outbox_sent ON outbox (sent_at) WHERE sent_at IS NOT NULL;
CREATE INDEX outbox_unsent ON outbox (channel_id, due_at) WHERE sent_at IS NULL;
CREATE INDEX slot_spans_unmended ON slot_spans (after_time) WHERE outcome IN ('failed', 'lost');
CREATE INDEX schedules_ailing ON schedules (namespace, id) WHERE (failure_streak > 0 OR broken IS NOT NULL);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('users',2);
INSERT INTO "sqlite_sequence" VALUES('user_groups',2);
INSERT INTO "sqlite_sequence" VALUES('roles',2);
INSERT INTO "sqlite_sequence" VALUES('tokens',2);
INSERT INTO "sqlite_sequence" VALUES('audit_log',12);
INSERT INTO "sqlite_sequence" VALUES('schedules',8);
INSERT INTO "sqlite_sequence" VALUES('runs',14);
INSERT INTO "sqlite_sequence" VALUES('outbox',2);
INSERT INTO "sqlite_sequence" VALUES('backfills',1);
COMMIT;
