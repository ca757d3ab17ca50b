fleet_sources = files('changes.c', 'etcd.c', 'etcd_fields.c', 'fleet.c', 'follower.c', 'journal.c', 'missed.c',
  'reporter.c', 'roll.c', 'status.c', 'texts.c')
