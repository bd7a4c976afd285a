sources += files(
  'executor.c',
  'family.c',
  'interrupt.c',
  'launch.c',
  'local.c',
  'machine.c',
  'process.c',
  'slurm.c',
  'slurm_commands.c',
  'task_store.c',
  'words.c',
)
