foreach name : ['agent', 'factors', 'rules', 'target', 'timer_wheel']
  test('health-' + name, executable('test-health-' + name, 'test_' + name + '.c', dependencies: [health, stored, cmocka]))
endforeach
