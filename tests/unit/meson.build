cmocka = dependency('cmocka', required: get_option('unit_tests'))

if cmocka.found()
  foreach name : [
    'bisect',
    'calibration',
    'demangle',
    'exec',
    'json_writer',
    'memory_limit',
    'number',
    'scan',
    'shorten',
    'stats',
    'validate',
  ]
    test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [core, cmocka]))
  endforeach
endif
