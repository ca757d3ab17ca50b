executable('halbach-backend',
  'down.c', 'filters.c', 'knobs.c', 'ledger.c', 'main.c', 'needs.c', 'object.c', 'plan.c', 'prefix.c', 'routing.c',
  'settings.c', 'status.c', 'up.c', '../../control/cli/help.c', '../../control/cli/options.c', embedded['backend'],
  dependencies: [config, jansson, libbpf, netlink],
  install: true)
