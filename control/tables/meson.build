races = []
foreach isa, flags : {'baseline': [], 'avx2': ['-march=x86-64-v3'], 'avx512': ['-march=x86-64-v4']}
  races += static_library('race-' + isa,
    'race/race.c', 'race/head_start.c', 'race/first_round.c', 'race/later_round.c',
    c_args: ['-DISA=' + isa] + flags,
    dependencies: common)
endforeach

tables = declare_dependency(
  link_with: static_library('tables', 'maglev.c', 'maglev_classic.c', 'measures.c', 'quotas.c', 'schedulers.c',
    'contest.c', 'jump.c', 'modulo.c', 'rendezvous.c', 'ring.c', 'slots.c', 'two_level.c',
    link_whole: races,
    dependencies: common),
  dependencies: common)
