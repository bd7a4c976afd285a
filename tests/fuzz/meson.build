commands = static_library(
  'commands',
  cli_sources,
  c_args: [version_arg, '-Dmain=hl_main', '-Wno-missing-prototypes'],
  dependencies: core,
)
executable('hotlap-fuzz', 'fuzz.c', link_with: commands, dependencies: core, link_args: '-fsanitize=fuzzer')
