CREATE TABLE `firm_employee` (
  `id` INT,
  `name` STRING,
  PRIMARY KEY (`id`) NOT ENFORCED
) WITH (
  'connector' = 'kafka',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'debezium-json',
  'debezium-json.schema-include' = 'true',
  'topic' = 'firm.employee',
  'properties.bootstrap.servers' = 'one:9092,two:9092',
  'properties.isolation.level' = 'read_committed'
);

CREATE TABLE `firm_employee_messages` (
  `payload` ROW<`after` ROW<`id` INT, `name` STRING>,
  `op` STRING>,
  `$time` TIMESTAMP_LTZ(3) METADATA FROM 'timestamp' VIRTUAL,
  `$rowtime` AS `$time`,
  WATERMARK FOR `$rowtime` AS `$rowtime` - INTERVAL '0 22:00:01.000' DAY(3) TO SECOND(3)
) WITH (
  'connector' = 'kafka',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'json',
  'topic' = 'firm.employee',
  'properties.bootstrap.servers' = 'one:9092,two:9092',
  'properties.isolation.level' = 'read_committed'
);

CREATE VIEW `firm_employee_rows` AS SELECT
  m.`payload`.`after`.`id` AS `id`,
  m.`payload`.`after`.`name` AS `name`,
  m.`$time`, m.`$rowtime`
FROM `firm_employee_messages` AS m
WHERE m.`payload`.`op` IN ('c', 'r', 'u');

CREATE TABLE `it_s__x_` (
  `id` INT,
  `a``b` BIGINT,
  `n` BIGINT,
  `bits` BYTES,
  `price` DECIMAL(8, 2),
  `vast` STRING,
  `weight` FLOAT,
  `born` INT,
  `due` INT,
  `took` BIGINT,
  `paid` BIGINT,
  `seen` STRING,
  `size` STRING,
  `tags` STRING,
  `raw` BYTES,
  `doc` STRING
) WITH (
  'connector' = 'kafka',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'debezium-json',
  'debezium-json.schema-include' = 'true',
  'topic' = 'firm.it_s__x_',
  'properties.bootstrap.servers' = 'one:9092,two:9092',
  'properties.isolation.level' = 'read_committed'
);

CREATE TABLE `salary` (
  `emp_id` INT,
  `money` DOUBLE
) WITH (
  'connector' = 'kafka',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'debezium-json',
  'debezium-json.schema-include' = 'true',
  'topic' = 'firm.salary',
  'properties.bootstrap.servers' = 'one:9092,two:9092',
  'properties.isolation.level' = 'read_committed'
);

CREATE TABLE `salary_messages` (
  `payload` ROW<`after` ROW<`emp_id` INT, `money` DOUBLE>,
  `op` STRING>,
  `$time` TIMESTAMP_LTZ(3) METADATA FROM 'timestamp' VIRTUAL,
  `$rowtime` AS `$time`,
  WATERMARK FOR `$rowtime` AS `$rowtime` - INTERVAL '0 22:00:01.000' DAY(3) TO SECOND(3)
) WITH (
  'connector' = 'kafka',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'json',
  'topic' = 'firm.salary',
  'properties.bootstrap.servers' = 'one:9092,two:9092',
  'properties.isolation.level' = 'read_committed'
);

CREATE VIEW `salary_rows` AS SELECT
  m.`payload`.`after`.`emp_id` AS `emp_id`,
  m.`payload`.`after`.`money` AS `money`,
  m.`$time`, m.`$rowtime`
FROM `salary_messages` AS m
WHERE m.`payload`.`op` IN ('c', 'r', 'u');

CREATE TABLE `old_employee` (
  `id` BIGINT
) WITH (
  'connector' = 'kafka',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'debezium-json',
  'debezium-json.schema-include' = 'true',
  'topic' = 'old.employee',
  'properties.bootstrap.servers' = 'one:9092,two:9092',
  'properties.isolation.level' = 'read_committed'
);

CREATE VIEW `PAY` AS SELECT
  `EMP`.`id` AS `ID`,
  `EMP`.`name` AS `NAME`,
  `SALARY`.`money` AS `MONEY`
FROM `firm_employee_rows` AS `EMP`
INNER JOIN `salary_rows` AS `SALARY` ON `EMP`.`id` = `SALARY`.`emp_id`
  AND `SALARY`.`$rowtime` BETWEEN `EMP`.`$rowtime` - INTERVAL '1' HOUR AND `EMP`.`$rowtime` + INTERVAL '1' HOUR;
