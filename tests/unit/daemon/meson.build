foreach name : ['guards', 'orders', 'weight']
  test('daemon-' + name, executable('test-daemon-' + name, 'test_' + name + '.c', dependencies: [stored, cmocka]))
endforeach
