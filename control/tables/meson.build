tables = declare_dependency(
  link_with: static_library('tables', 'maglev.c', 'measures.c', 'schedulers.c', dependencies: common),
  dependencies: common)
