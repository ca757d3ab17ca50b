backend_needs = [config, jansson, libbpf, netlink]
backend = executable('halbach-backend',
  'down.c', 'filters.c', 'knobs.c', 'ledger.c', 'main.c', 'needs.c', 'object.c', 'plan.c', 'prefix.c', 'routing.c',
  'settings.c', 'status.c', 'up.c', '../../control/cli/help.c', '../../control/cli/options.c', embedded['backend'],
  dependencies: backend_needs,
  install: true)
