benchmark('tables', executable('bench-tables', 'tables.c', dependencies: tables), timeout: 300)
benchmark('schedulers',
  executable('bench-schedulers', 'schedulers.c', dependencies: [tables, maths]),
  timeout: 300)
