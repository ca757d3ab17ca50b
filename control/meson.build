jansson = dependency('jansson')
yaml = dependency('yaml-0.1')

common = declare_dependency(
  link_with: static_library('common', 'memory.c', include_directories: top),
  include_directories: top,
  dependencies: xxhash)

subdir('tables')
subdir('config')
