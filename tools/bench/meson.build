benchmark('tables', executable('bench-tables', 'tables.c', dependencies: tables), timeout: 300)
