rig = static_library('rig', 'rig.c', dependencies: [dataplane, stored, cmocka])

foreach name : ['buffers', 'history', 'listens', 'numbering', 'packets', 'swap', 'transaction', 'vacancy', 'watch']
  test(name, executable('test-' + name, 'test_' + name + '.c', link_with: rig, dependencies: [dataplane, stored, cmocka]),
    timeout: 300)
endforeach
