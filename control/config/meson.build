config_sources = files(
  'backend.c', 'canonical.c', 'config.c', 'cores.c', 'document.c', 'file.c', 'hash_key.c', 'keys.c', 'listens.c', 'network_notation.c', 'node.c',
  'check.c', 'check_values.c',
  'clients.c', 'filter.c', 'quic.c',
  'client_zones.c', 'load.c',
  'notation.c', 'ports.c', 'reader.c', 'registry.c', 'report.c', 'service.c', 'suggest.c', 'syntax.c', 'text.c', 'top.c',
  'etcd.c',
  'placement.c', 'scheduling.c', 'values.c', 'writer.c')

config = declare_dependency(
  link_with: static_library('config', config_sources, dependencies: [common, tables, yaml]),
  dependencies: [common, tables, yaml])
