cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  subdir('unit/tables')
  subdir('unit/config')
  subdir('unit/daemon')
  subdir('unit/health')
  subdir('unit/dataplane')
  subdir('unit/network')
endif
