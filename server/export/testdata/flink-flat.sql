-- Put Flink's own login in each properties.sasl.jaas.config.

CREATE TABLE `firm_employee` (
  `id` INT,
  `name` STRING,
  PRIMARY KEY (`id`) NOT ENFORCED
) WITH (
  'connector' = 'kafka',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'canal-json',
  'canal-json.database.include' = 'firm',
  'canal-json.table.include' = 'employee',
  'topic' = 'firm.employee',
  'properties.bootstrap.servers' = 'one:9092,two:9092',
  'properties.isolation.level' = 'read_committed',
  'properties.security.protocol' = 'SASL_SSL',
  'properties.sasl.mechanism' = 'PLAIN',
  'properties.sasl.jaas.config' = ''
);

CREATE TABLE `firm_employee_messages` (
  `data` ARRAY<ROW<`id` STRING, `name` STRING>>,
  `type` STRING,
  `database` STRING,
  `table` STRING,
  `$time` TIMESTAMP_LTZ(3) METADATA FROM 'timestamp' VIRTUAL,
  `$rowtime` AS `$time`,
  WATERMARK FOR `$rowtime` AS `$rowtime` - INTERVAL '0 00:05:01.000' DAY(3) TO SECOND(3)
) WITH (
  'connector' = 'kafka',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'json',
  'topic' = 'firm.employee',
  'properties.bootstrap.servers' = 'one:9092,two:9092',
  'properties.isolation.level' = 'read_committed',
  'properties.security.protocol' = 'SASL_SSL',
  'properties.sasl.mechanism' = 'PLAIN',
  'properties.sasl.jaas.config' = ''
);

CREATE VIEW `firm_employee_rows` AS SELECT
  CAST(r.`id` AS INT) AS `id`,
  r.`name` AS `name`,
  m.`$time`, m.`$rowtime`
FROM `firm_employee_messages` AS m CROSS JOIN UNNEST(m.`data`) AS r (`id`, `name`)
WHERE m.`type` IN ('INSERT', 'UPDATE') AND m.`database` = 'firm' AND m.`table` = 'employee';

CREATE TABLE `it_s__x_` (
  `id` INT,
  `a``b` DECIMAL(20, 0),
  `n` BIGINT,
  `bits` DECIMAL(20, 0),
  `price` DECIMAL(8, 2),
  `vast` STRING,
  `weight` FLOAT,
  `born` INT,
  `due` DATE,
  `took` STRING,
  `paid` TIMESTAMP(6),
  `seen` TIMESTAMP(3),
  `size` INT,
  `tags` DECIMAL(20, 0),
  `raw` STRING,
  `doc` STRING
) WITH (
  'connector' = 'kafka',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'canal-json',
  'canal-json.database.include' = 'firm',
  'canal-json.table.include' = 'it''s\.`x`',
  'topic' = 'firm.it_s__x_',
  'properties.bootstrap.servers' = 'one:9092,two:9092',
  'properties.isolation.level' = 'read_committed',
  'properties.security.protocol' = 'SASL_SSL',
  'properties.sasl.mechanism' = 'PLAIN',
  'properties.sasl.jaas.config' = ''
);

CREATE TABLE `it_s__x__messages` (
  `data` ARRAY<ROW<`id` STRING, `a``b` STRING, `n` STRING, `bits` STRING, `price` STRING, `vast` STRING, `weight` STRING, `born` STRING, `due` STRING, `took` STRING, `paid` STRING, `seen` STRING, `size` STRING, `tags` STRING, `raw` STRING, `doc` STRING>>,
  `type` STRING,
  `database` STRING,
  `table` STRING,
  `$time` TIMESTAMP_LTZ(3) METADATA FROM 'timestamp' VIRTUAL,
  `$rowtime` AS `$time`,
  WATERMARK FOR `$rowtime` AS `$rowtime` - INTERVAL '0 00:05:01.000' DAY(3) TO SECOND(3)
) WITH (
  'connector' = 'kafka',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'json',
  'topic' = 'firm.it_s__x_',
  'properties.bootstrap.servers' = 'one:9092,two:9092',
  'properties.isolation.level' = 'read_committed',
  'properties.security.protocol' = 'SASL_SSL',
  'properties.sasl.mechanism' = 'PLAIN',
  'properties.sasl.jaas.config' = ''
);

CREATE VIEW `it_s__x__rows` AS SELECT
  CAST(r.`id` AS INT) AS `id`,
  CAST(r.`a``b` AS DECIMAL(20, 0)) AS `a``b`,
  CAST(r.`n` AS BIGINT) AS `n`,
  CAST(r.`bits` AS DECIMAL(20, 0)) AS `bits`,
  CAST(r.`price` AS DECIMAL(8, 2)) AS `price`,
  r.`vast` AS `vast`,
  CAST(r.`weight` AS FLOAT) AS `weight`,
  CAST(r.`born` AS INT) AS `born`,
  CAST(r.`due` AS DATE) AS `due`,
  r.`took` AS `took`,
  CAST(r.`paid` AS TIMESTAMP(6)) AS `paid`,
  CAST(r.`seen` AS TIMESTAMP(3)) AS `seen`,
  CAST(r.`size` AS INT) AS `size`,
  CAST(r.`tags` AS DECIMAL(20, 0)) AS `tags`,
  r.`raw` AS `raw`,
  r.`doc` AS `doc`,
  m.`$time`, m.`$rowtime`
FROM `it_s__x__messages` AS m CROSS JOIN UNNEST(m.`data`) AS r (`id`, `a``b`, `n`, `bits`, `price`, `vast`, `weight`, `born`, `due`, `took`, `paid`, `seen`, `size`, `tags`, `raw`, `doc`)
WHERE m.`type` IN ('INSERT', 'UPDATE') AND m.`database` = 'firm' AND m.`table` = 'it''s.`x`';

CREATE TABLE `salary` (
  `emp_id` INT,
  `money` DOUBLE
) WITH (
  'connector' = 'kafka',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'canal-json',
  'canal-json.database.include' = 'firm',
  'canal-json.table.include' = 'salary',
  'topic' = 'firm.salary',
  'properties.bootstrap.servers' = 'one:9092,two:9092',
  'properties.isolation.level' = 'read_committed',
  'properties.security.protocol' = 'SASL_SSL',
  'properties.sasl.mechanism' = 'PLAIN',
  'properties.sasl.jaas.config' = ''
);

CREATE TABLE `salary_messages` (
  `data` ARRAY<ROW<`emp_id` STRING, `money` STRING>>,
  `type` STRING,
  `database` STRING,
  `table` STRING,
  `$time` TIMESTAMP_LTZ(3) METADATA FROM 'timestamp' VIRTUAL,
  `$rowtime` AS `$time`,
  WATERMARK FOR `$rowtime` AS `$rowtime` - INTERVAL '0 00:05:01.000' DAY(3) TO SECOND(3)
) WITH (
  'connector' = 'kafka',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'json',
  'topic' = 'firm.salary',
  'properties.bootstrap.servers' = 'one:9092,two:9092',
  'properties.isolation.level' = 'read_committed',
  'properties.security.protocol' = 'SASL_SSL',
  'properties.sasl.mechanism' = 'PLAIN',
  'properties.sasl.jaas.config' = ''
);

CREATE VIEW `salary_rows_2` AS SELECT
  CAST(r.`emp_id` AS INT) AS `emp_id`,
  CAST(r.`money` AS DOUBLE) AS `money`,
  m.`$time`, m.`$rowtime`
FROM `salary_messages` AS m CROSS JOIN UNNEST(m.`data`) AS r (`emp_id`, `money`)
WHERE m.`type` IN ('INSERT', 'UPDATE') AND m.`database` = 'firm' AND m.`table` = 'salary';

CREATE TABLE `old_employee` (
  `id` BIGINT
) WITH (
  'connector' = 'kafka',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'canal-json',
  'canal-json.database.include' = 'old',
  'canal-json.table.include' = 'employee',
  'topic' = 'old.employee',
  'properties.bootstrap.servers' = 'one:9092,two:9092',
  'properties.isolation.level' = 'read_committed',
  'properties.security.protocol' = 'SASL_SSL',
  'properties.sasl.mechanism' = 'PLAIN',
  'properties.sasl.jaas.config' = ''
);

CREATE VIEW `SALARY_ROWS` AS SELECT
  `E`.`id` AS `E_ID`,
  `S`.`money` AS `MONEY`,
  `X`.`price` AS `PRICE`
FROM `firm_employee_rows` AS `E`
LEFT JOIN `salary_rows_2` AS `S` ON `E`.`id` = `S`.`emp_id`
  AND `S`.`$rowtime` BETWEEN `E`.`$rowtime` - INTERVAL '0 00:00:01.500' DAY(3) TO SECOND(3) AND `E`.`$rowtime` + INTERVAL '2' HOUR
INNER JOIN `it_s__x__rows` AS `X` ON `E`.`id` = `X`.`id`
  AND `X`.`$rowtime` BETWEEN `E`.`$rowtime` - INTERVAL '1' DAY AND `E`.`$rowtime` + INTERVAL '26' HOUR
  AND `X`.`$time` BETWEEN GREATEST(`E`.`$time`, COALESCE(`S`.`$time`, `E`.`$time`)) - INTERVAL '1' DAY AND GREATEST(`E`.`$time`, COALESCE(`S`.`$time`, `E`.`$time`)) + INTERVAL '1' DAY;
