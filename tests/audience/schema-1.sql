-- A database as the first release wrote it. Every later release must read it, so never edit this.
PRAGMA application_id = 1701271123;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE clock_jumps (
        run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
        at REAL NOT NULL, seconds REAL NOT NULL, redated INTEGER NOT NULL);
CREATE TABLE close_zones (
        run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE, zone TEXT NOT NULL, other TEXT NOT NULL);
CREATE TABLE looks (
        run INTEGER NOT NULL, visit INTEGER NOT NULL, number INTEGER NOT NULL, zone TEXT NOT NULL,
        after REAL NOT NULL, seconds REAL NOT NULL, decided_by TEXT NOT NULL, rival TEXT,
        PRIMARY KEY (run, visit, number),
        FOREIGN KEY (run, visit) REFERENCES visits ON DELETE CASCADE) WITHOUT ROWID;
INSERT INTO "looks" VALUES(1,1,1,'camera',1.05000000000000071054e+00,2.0,'head',NULL);
CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, uuid TEXT NOT NULL UNIQUE, camera TEXT NOT NULL,
        start REAL NOT NULL, version TEXT NOT NULL);
INSERT INTO "runs" VALUES(1,'69ca57ba-d070-489f-8275-3ef301642a15','door',1772366400.0,'0.1.0');
CREATE TABLE visits (
        run INTEGER NOT NULL REFERENCES runs, number INTEGER NOT NULL, start REAL NOT NULL,
        dwell REAL NOT NULL, distance REAL NOT NULL, decided_by TEXT NOT NULL, finished INTEGER NOT NULL,
        PRIMARY KEY (run, number)) WITHOUT ROWID;
INSERT INTO "visits" VALUES(1,1,1772366410.0,4.0,2.0,'head',1);
CREATE TABLE zones (
        run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE, name TEXT NOT NULL,
        x REAL, y REAL, width REAL, height REAL, z REAL, depth REAL, UNIQUE (run, name));
INSERT INTO "zones" VALUES(1,'camera',0.0,0.0,0.0,0.0,0.0,0.0);
CREATE INDEX visits_by_start ON visits (start);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('runs',1);
COMMIT;
