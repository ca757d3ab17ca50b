rig = static_library('rig', 'rig.c', dependencies: [dataplane, snapshot, cmocka])

foreach name : ['listens', 'numbering', 'packets', 'swap', 'transaction', 'vacancy']
  test(name, executable('test-' + name, 'test_' + name + '.c', link_with: rig, dependencies: [dataplane, snapshot, cmocka]),
    timeout: 300)
endforeach
