//! Providers that need only a schema and create, read, update and delete.
