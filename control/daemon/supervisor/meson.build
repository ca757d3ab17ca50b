supervisor_sources = files('beacon.c', 'checks.c', 'interface.c', 'listeners.c', 'ports.c', 'steering.c', 'supervisor.c')
