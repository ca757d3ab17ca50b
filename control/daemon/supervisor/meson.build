supervisor_sources = files('interface.c', 'listeners.c', 'ports.c', 'steering.c', 'supervisor.c')
