foreach name : ['classic', 'definition', 'measures', 'properties', 'schedulers']
  test('tables-' + name,
    executable('test-tables-' + name, 'test_' + name + '.c', 'samples.c', dependencies: [tables, cmocka]),
    timeout: 120)
endforeach
