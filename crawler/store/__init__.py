"""The database: its core tables, their queries and all migrations. Also the connection to Redis."""
