# tools/bench/run runs these, as its part 'tables'.
executable('bench-tables', 'tables.c', dependencies: tables)
executable('bench-schedulers', 'schedulers.c', dependencies: [tables, maths])
