-- A small shop, for the demo and the tests: about 40,000 rows. Loads on MariaDB 10.11 and MySQL 5.7 or later.
SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION';

CREATE DATABASE shop CHARACTER SET utf8mb4 COLLATE utf8mb4_unicode_ci;
USE shop;

CREATE TABLE customers (
  id INT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,
  email VARCHAR(120) NOT NULL,
  name VARCHAR(80) NOT NULL,
  country CHAR(2) CHARACTER SET ascii NOT NULL,
  born DATE,
  preferences JSON,
  joined TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
  UNIQUE KEY by_email (email),
  KEY by_country_name (country, name)
);

CREATE TABLE products (
  sku VARCHAR(16) NOT NULL PRIMARY KEY,
  title VARCHAR(120) NOT NULL,
  description TEXT,
  price DECIMAL(10,2) NOT NULL,
  weight_kg FLOAT,
  labels SET('new','sale','organic','fragile') NOT NULL DEFAULT '',
  attributes JSON,
  thumbnail BLOB,
  KEY by_price (price),
  FULLTEXT KEY search (title, description)
);

CREATE TABLE orders (
  id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,
  customer_id INT UNSIGNED NOT NULL,
  status ENUM('placed','paid','shipped','returned') NOT NULL DEFAULT 'placed',
  placed DATETIME(3) NOT NULL,
  note VARCHAR(200),
  KEY by_customer (customer_id, placed),
  KEY by_status (status),
  CONSTRAINT order_customer FOREIGN KEY (customer_id) REFERENCES customers (id)
);

CREATE TABLE order_lines (
  order_id BIGINT UNSIGNED NOT NULL,
  line TINYINT UNSIGNED NOT NULL,
  sku VARCHAR(16) NOT NULL,
  quantity SMALLINT NOT NULL CHECK (quantity > 0),
  price DECIMAL(10,2) NOT NULL,
  amount DECIMAL(14,2) AS (quantity * price) VIRTUAL,
  PRIMARY KEY (order_id, line),
  KEY by_sku (sku),
  CONSTRAINT line_order FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE,
  CONSTRAINT line_product FOREIGN KEY (sku) REFERENCES products (sku)
);

CREATE TABLE sessions (
  token BINARY(16) NOT NULL PRIMARY KEY,
  customer_id INT UNSIGNED,
  expires DATETIME NOT NULL,
  KEY by_expiry (expires),
  CONSTRAINT session_customer FOREIGN KEY (customer_id) REFERENCES customers (id) ON DELETE SET NULL
);

CREATE TABLE order_log (
  order_id BIGINT UNSIGNED NOT NULL,
  status VARCHAR(10) NOT NULL,
  logged DATETIME(3) NOT NULL
) COMMENT 'Append-only, with no key';

CREATE TRIGGER log_new_order AFTER INSERT ON orders FOR EACH ROW
  INSERT INTO order_log VALUES (NEW.id, NEW.status, NEW.placed);

CREATE FUNCTION with_tax(net DECIMAL(14,2)) RETURNS DECIMAL(14,2) DETERMINISTIC RETURN ROUND(net * 1.2, 2);

DELIMITER //
CREATE PROCEDURE return_order(IN which BIGINT UNSIGNED)
BEGIN
  UPDATE orders SET status = 'returned' WHERE id = which;
  INSERT INTO order_log VALUES (which, 'returned', NOW(3));
END//
DELIMITER ;

CREATE VIEW order_totals AS
  SELECT o.id, o.customer_id, with_tax(SUM(l.amount)) AS total
  FROM orders o JOIN order_lines l ON l.order_id = o.id
  GROUP BY o.id, o.customer_id;

CREATE VIEW country_sales AS
  SELECT c.country, COUNT(*) AS orders, SUM(t.total) AS revenue
  FROM order_totals t JOIN customers c ON c.id = t.customer_id
  GROUP BY c.country;

-- Starts far in the future, so that the rows hold still.
CREATE EVENT expire_sessions ON SCHEDULE EVERY 1 HOUR STARTS '2037-01-01 00:00:00'
  DO DELETE FROM sessions WHERE expires < NOW();

-- The rows. CRC32 stands in for a random number, so they are the same everywhere.
CREATE TABLE digits (d INT PRIMARY KEY);
INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
CREATE TABLE numbers (n INT PRIMARY KEY, r BIGINT NOT NULL);
INSERT INTO numbers
  SELECT n, CRC32(n)
  FROM (SELECT 1 + a.d + 10 * b.d + 100 * c.d + 1000 * e.d AS n FROM digits a, digits b, digits c, digits e) counted;

INSERT INTO customers
  SELECT n,
    CONCAT('customer', n, '@example.com'),
    CONCAT(ELT(1 + r % 7, 'Amara', 'Björn', 'Chloé', 'Дмитрий', 'Eitan', 'Farah', '花子'), ' ',
           ELT(1 + r % 5, 'O''Neill', 'Nguyễn', 'García', 'Okafor', 'Şahin')),
    ELT(1 + r % 6, 'BR', 'DE', 'IN', 'JP', 'NG', 'US'),
    IF(r % 9 = 0, NULL, DATE'1950-01-01' + INTERVAL r % 20000 DAY),
    IF(r % 4 = 0, NULL, JSON_OBJECT('currency', ELT(1 + r % 3, 'EUR', 'JPY', 'USD'), 'page_size', 10 + r % 40)),
    TIMESTAMP'2020-01-01 00:00:00' + INTERVAL n * 9973 SECOND
  FROM numbers WHERE n <= 3000;

INSERT INTO products
  SELECT CONCAT('SKU-', LPAD(n, 5, '0')),
    CONCAT(ELT(1 + r % 5, 'Oak', 'Steel', 'Linen', 'Glass', 'Clay'), ' ',
           ELT(1 + r % 7, 'lamp', 'teapot', '12" shelf', 'stool', 'vase', 'tray', 'clock')),
    CONCAT('Made in batches of ', 10 + r % 90, '.\n\tCare: wipe with a dry cloth.'),
    (199 + r % 20000) / 100,
    (1 + r % 5000) / 700e0,
    r % 16,
    JSON_OBJECT('colour', ELT(1 + r % 3, 'red', 'écru', 'slate'), 'size_cm', JSON_ARRAY(5 + r % 60, 5 + r % 41)),
    IF(r % 3 = 0, NULL, UNHEX(SHA2(n, 512)))
  FROM numbers WHERE n <= 500;

INSERT INTO orders
  SELECT n, 1 + r % 3000, 1 + r % 4,
    TIMESTAMP'2024-01-01 00:00:00' + INTERVAL n * 3571001000 MICROSECOND,
    ELT(1 + r % 23, 'Leave it at the door', 'A gift 🎁, so no invoice', 'Flat 2\\B')
  FROM numbers WHERE n <= 8000;

INSERT INTO order_lines (order_id, line, sku, quantity, price)
  SELECT n, 1 + d, p.sku, 1 + (r + d) % 3, p.price
  FROM numbers
    JOIN digits ON d <= r % 4
    JOIN products p ON p.sku = CONCAT('SKU-', LPAD(1 + (r + 37 * d) % 500, 5, '0')) COLLATE utf8mb4_unicode_ci
  WHERE n <= 8000;

INSERT INTO sessions
  SELECT UNHEX(LEFT(SHA2(n, 256), 32)), IF(r % 5 = 0, NULL, 1 + r % 3000), DATE'2025-01-01' + INTERVAL r % 9000 MINUTE
  FROM numbers WHERE n <= 2000;

DROP TABLE numbers, digits;
