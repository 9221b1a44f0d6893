"""The store. No other package writes SQL, or can tell SQLite from PostgreSQL."""
