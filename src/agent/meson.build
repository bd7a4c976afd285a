# The agent is a library of its own, which hotlap carries as bytes. It is compiled by hand, because
# none of the project's options may reach it: no sanitizer, no profiling and no LTO.
agent_core = files(
  '../symbol/python/code.c',
  '../symbol/python/stack.c',
  '../symbol/python/threads.c',
  '../symbol/python/versions.c',
  'channel.c',
  'exec.c',
  'jit.c',
  'jvm_launch.c',
  'jvm_log.c',
  'loading.c',
  'mappings.c',
  'node.c',
  'python.c',
  'sample.c',
  'sandbox.c',
  'start.c',
  'system.c',
  'threads.c',
  'timers.c',
)
agent_headers = files('agent.h', 'loading.h', 'parts.h', 'protocol.h', 'system.h')
agent_headers += files(
  '../symbol/python/code.h',
  '../symbol/python/stack.h',
  '../symbol/python/threads.h',
  '../symbol/python/versions.h',
)
agent_headers += files('jit.h', 'jit_protocol.h')
agent_headers += files('heap/heap.h', 'heap_protocol.h')
# Only the second image has a malloc, so that other recordings do not pay for it.
agent_heap = files(
  'heap/malloc.c',
  'heap/marks.c',
  'heap/mirrors.c',
  'heap/mmap.c',
  'heap/new.c',
  'heap/pymalloc.c',
  'heap/sampling.c',
  'heap/stamp.c',
)
# In the same way, only the third stands in for locks and for calls that block.
agent_headers += files('waits/waits.h', 'waits_protocol.h')
agent_waits = files('waits/calls.c', 'waits/watch.c')
agent_images = {
  'agent.so': agent_core,
  'heap_agent.so': agent_core + agent_heap,
  'waits_agent.so': agent_core + agent_waits,
}

agent_flags = [
  '-std=c17',
  '-O2',
  '-D_GNU_SOURCE',
  '-U_FORTIFY_SOURCE',
  '-I' + meson.project_source_root() / 'src',
  '-Wall',
  '-Wextra',
  '-Wconversion',
  '-Wshadow',
  '-Wno-missing-field-initializers',
  '-fPIC',
  '-fvisibility=hidden',
  '-fno-stack-protector',
  '-fno-strict-aliasing',
  '-fasynchronous-unwind-tables',
  '-fno-omit-frame-pointer', # The chain of a heap sample starts in the agent.
  cc.get_supported_arguments('-fno-tree-loop-distribute-patterns'),
  host_machine.cpu_family() == 'aarch64' ? ['-mno-outline-atomics'] : [],
  get_option('werror') ? ['-Werror'] : [],
]
# Without libc on the command line its symbols get no versions, so the agent also loads into
# programs that bring an older glibc, or musl. Binding them all at once keeps the loader out of
# signal handlers.
agent_link_flags = [
  '-shared',
  '-nostdlib',
  '-s',
  '-Wl,-z,now,--build-id,--no-as-needed',
  cc.get_supported_link_arguments('-l:libdl.so.2', '-l:libpthread.so.0'),
  '-lgcc',
]

agent_files = []
foreach name, inputs : agent_images
  agent_files += custom_target(
    input: inputs,
    output: name,
    depend_files: agent_headers,
    command: [cc.cmd_array(), agent_flags, '@INPUT@', agent_link_flags, '-o', '@OUTPUT@'],
  )
endforeach

sources += files('loading.c')
sources += custom_target(
  input: agent_files,
  output: 'agent_images.c',
  command: [find_program('python3'), files('../../tools/embed.py'), '@OUTPUT@', '@INPUT@'],
)
