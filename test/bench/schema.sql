CREATE DATABASE bench CHARACTER SET utf8mb4;
USE bench;

CREATE TABLE orders (
  id BIGINT PRIMARY KEY, customer_id INT NOT NULL, shop_id INT UNSIGNED NOT NULL, quantity SMALLINT NOT NULL,
  paid TINYINT NOT NULL, state ENUM('new', 'paid', 'sent') NOT NULL, price DECIMAL(12,2) NOT NULL, weight DOUBLE,
  reference CHAR(32) NOT NULL, recipient VARCHAR(40) NOT NULL, address VARCHAR(200) NOT NULL, coupon VARCHAR(20),
  note TEXT, due DATE, created DATETIME NOT NULL, modified TIMESTAMP(3) NULL
);

CREATE TABLE numbers (n INT PRIMARY KEY);
CREATE TABLE digits (d INT);
INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
INSERT INTO numbers SELECT a.d * 100 + b.d * 10 + c.d FROM digits a, digits b, digits c;

DELIMITER //
CREATE PROCEDURE fill(total INT, step INT)
BEGIN
  DECLARE done INT DEFAULT 0;
  WHILE done < total DO
    INSERT INTO orders
      SELECT i, i * 7919 % 100000, i % 500, 1 + i % 9, 0, 'new', i % 100000 / 100, i % 977 / 8,
        MD5(i), CONCAT('顾客 ', i % 100000), CONCAT(i % 300, ' Harbour Road, Building ', i % 40, ', 杭州市'), IF(i % 4, NULL, 'SPRING'),
        REPEAT('Leave at the door. ', i % 4), DATE'2024-01-01' + INTERVAL i % 365 DAY, TIMESTAMP'2024-01-01 00:00:00' + INTERVAL i SECOND, NOW(3)
      FROM (SELECT done + n AS i FROM numbers WHERE n < step) ids;
    UPDATE orders SET paid = 1, state = 'paid', modified = NOW(3) WHERE id BETWEEN done AND done + step - 1;
    SET done = done + step;
  END WHILE;
END//
