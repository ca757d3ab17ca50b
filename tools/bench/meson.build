# tools/bench/run runs these.
executable('bench-tables', 'tables.c', dependencies: tables)
executable('bench-schedulers', 'schedulers.c', dependencies: [tables, maths])
executable('bench-load', 'load.c', include_directories: top, dependencies: dpdk)
