foreach name : ['messages', 'neighbours', 'routes']
  test('network-' + name,
    executable('test-network-' + name, 'test_' + name + '.c', 'rig.c', dependencies: [network, cmocka]), timeout: 120)
endforeach
