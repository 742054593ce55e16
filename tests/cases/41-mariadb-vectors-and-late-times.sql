-- servers: mariadb11
-- A VECTOR is packed floats under an index of its own kind, and a TIMESTAMP may lie past 2038, even on the old end of time.
-- check: the nearest neighbours must be the same, and the version that ended in 2038 must stay history.
DROP DATABASE IF EXISTS case_41;
CREATE DATABASE case_41 CHARACTER SET utf8mb4 COLLATE utf8mb4_uca1400_ai_ci;
USE case_41;

CREATE TABLE embeddings (id INT PRIMARY KEY, v VECTOR(3) NOT NULL, spare VECTOR(1), VECTOR KEY near (v) M = 4);
INSERT INTO embeddings VALUES
  (1, VEC_FromText('[1.2345678, 16777215, -0.1]'), X'31323334'),
  (2, X'5C270A0D0000008000000000', NULL),
  (3, VEC_FromText('[1, 2, 3]'), X'0000803F');

CREATE TABLE late (at TIMESTAMP(6) NOT NULL DEFAULT '2100-01-01 00:00:00' PRIMARY KEY);
INSERT INTO late VALUES ('2038-01-19 03:14:07.999999'), ('2038-01-19 03:14:08'), ('2106-02-07 06:28:15.999999');

CREATE TABLE leases (id INT PRIMARY KEY) WITH SYSTEM VERSIONING;
SET SESSION system_versioning_insert_history = ON;
INSERT INTO leases (id, row_start, row_end) VALUES
  (1, '2020-01-01', '2038-01-19 03:14:07.999999'),
  (1, '2038-01-19 03:14:07.999999', '2106-02-07 06:28:15.999999');
