sources += files(
  'bench.c',
  'bisect/commits.c',
  'bisect/lab.c',
  'bisect/rounds.c',
  'bisect/store.c',
  'board_folder.c',
  'cargo_target.c',
  'checkout.c',
  'chore.c',
  'count_files.c',
  'doctor.c',
  'explain.c',
  'explain_benchmark.c',
  'harness.c',
  'harness_hint.c',
  'history_file.c',
  'launch_log.c',
  'moved_lines.c',
  'observe.c',
  'own_paths.c',
  'program_state.c',
  'protocol.c',
  'python_installs.c',
  'revisions.c',
  'runner.c',
  'scripts.c',
  'simulator.c',
  'stale_launches.c',
  'subjects.c',
  'suite.c',
  'suite_file.c',
  'suite_run.c',
  'suite_workload.c',
)

if linux
  sources += files(
    'record/agent_link.c',
    'record/backlog.c',
    'record/command.c',
    'record/flight.c',
    'record/heap/blocks.c',
    'record/heap/finish.c',
    'record/heap/ledger.c',
    'record/heap/levels.c',
    'record/heap/mirrors.c',
    'record/heap/variance.c',
    'record/jit_runtimes.c',
    'record/mentions.c',
    'record/plan.c',
    'record/priority.c',
    'record/python/memory.c',
    'record/python/processes.c',
    'record/python/reader.c',
    'record/python/watcher.c',
    'record/relay.c',
    'record/running.c',
    'record/sampler.c',
    'record/session.c',
    'record/waits.c',
    'record/watcher.c',
  )
else
  sources += files('record/absent.c')
endif

inih = dependency('inih')
if cc.has_header_symbol('ini.h', 'ini_max_line', prefix: '#include <stdbool.h>', dependencies: inih)
  inih = declare_dependency(dependencies: inih, compile_args: '-DHL_INIH_HAS_OPTIONS')
endif
libraries += inih
