"""A client, a router, balancers and backends in network namespaces, for tools/lab and for the tests."""
