benchmark('tables', executable('bench-tables', 'tables.c', dependencies: tables), timeout: 300)
benchmark('schedulers',
  executable('bench-schedulers', 'schedulers.c', dependencies: [tables, meson.get_compiler('c').find_library('m')]),
  timeout: 300)
