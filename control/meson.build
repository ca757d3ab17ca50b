jansson = dependency('jansson')
yaml = dependency('yaml-0.1')
mnl = dependency('libmnl')

common = declare_dependency(
  link_with: static_library('common', 'memory.c', include_directories: top),
  include_directories: top,
  dependencies: xxhash)

netlink = declare_dependency(
  link_with: static_library('netlink', 'netlink.c', include_directories: top, dependencies: mnl),
  dependencies: mnl)

subdir('tables')
subdir('config')
