"""The record, its migrations, and all the SQL."""
