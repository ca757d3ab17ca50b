supervisor_sources = files('beacon.c', 'listeners.c', 'ports.c', 'steering.c', 'supervisor.c')
