commands = static_library(
  'commands',
  cli_sources,
  c_args: [version_arg, '-Dmain=hl_main', '-Wno-missing-prototypes'],
  dependencies: core,
)
executable(
  'hotlap-fuzz',
  ['fuzz.c', 'parsers.c', 'stand_ins.c'],
  link_with: commands,
  dependencies: core,
  link_args: [
    '-fsanitize=fuzzer',
    '-Wl,--wrap=hl_process_run,--wrap=hl_clock_ns,--wrap=hl_read_small_file,--wrap=hl_list_folder',
  ],
)
