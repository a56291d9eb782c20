CREATE TABLE `firm_employee` (
  `id` INT,
  `name` STRING,
  PRIMARY KEY (`id`) NOT ENFORCED
) WITH (
  'connector' = 'upsert-kafka',
  'key.format' = 'avro-confluent',
  'key.avro-confluent.url' = 'https://registry/base',
  'value.format' = 'avro-confluent',
  'value.avro-confluent.url' = 'https://registry/base',
  'topic' = 'firm.employee',
  'properties.bootstrap.servers' = 'one:9092,two:9092',
  'properties.isolation.level' = 'read_committed'
);

CREATE TABLE `firm_employee_rows` (
  `id` INT,
  `name` STRING,
  `$time` TIMESTAMP_LTZ(3) METADATA FROM 'timestamp' VIRTUAL,
  `$rowtime` AS `$time`,
  WATERMARK FOR `$rowtime` AS `$rowtime` - INTERVAL '0 22:00:01.000' DAY(3) TO SECOND(3)
) WITH (
  'connector' = 'kafka',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'avro-confluent',
  'avro-confluent.url' = 'https://registry/base',
  'topic' = 'firm.employee',
  'properties.bootstrap.servers' = 'one:9092,two:9092',
  'properties.isolation.level' = 'read_committed'
);

CREATE TABLE `it_s__x_` (
  `id` INT,
  `a_u0060b` BIGINT,
  `n` BIGINT,
  `bits` DECIMAL(20, 0),
  `price` DECIMAL(8, 2),
  `vast` BYTES,
  `weight` FLOAT,
  `born` DATE,
  `due` DATE,
  `took` TIME(3),
  `paid` BIGINT,
  `seen` TIMESTAMP(3),
  `size` STRING,
  `tags` STRING,
  `raw` BYTES,
  `doc` STRING
) WITH (
  'connector' = 'kafka',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'avro-confluent',
  'avro-confluent.url' = 'https://registry/base',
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
  'format' = 'avro-confluent',
  'avro-confluent.url' = 'https://registry/base',
  'topic' = 'firm.salary',
  'properties.bootstrap.servers' = 'one:9092,two:9092',
  'properties.isolation.level' = 'read_committed'
);

CREATE TABLE `salary_rows` (
  `emp_id` INT,
  `money` DOUBLE,
  `$time` TIMESTAMP_LTZ(3) METADATA FROM 'timestamp' VIRTUAL,
  `$rowtime` AS `$time`,
  WATERMARK FOR `$rowtime` AS `$rowtime` - INTERVAL '0 22:00:01.000' DAY(3) TO SECOND(3)
) WITH (
  'connector' = 'kafka',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'avro-confluent',
  'avro-confluent.url' = 'https://registry/base',
  'topic' = 'firm.salary',
  'properties.bootstrap.servers' = 'one:9092,two:9092',
  'properties.isolation.level' = 'read_committed'
);

CREATE TABLE `old_employee` (
  `id` BIGINT
) WITH (
  'connector' = 'kafka',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'avro-confluent',
  'avro-confluent.url' = 'https://registry/base',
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
