sources += files(
  'browser.c',
  'child.c',
  'confine.c',
  'executor.c',
  'launch.c',
  'local.c',
  'machine.c',
  'process.c',
  'process_tree.c',
  'refusal.c',
  'slurm.c',
  'slurm_commands.c',
  'task_store.c',
  'words.c',
  'write_rules.c',
)

# That header came with Linux 5.13, and all that mount namespaces need here before it.
if linux and cc.has_header('linux/landlock.h')
  sources += files('confine_landlock.c', 'confine_mounts.c')
else
  sources += files('confine_absent.c')
endif
