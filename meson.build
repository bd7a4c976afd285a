project(
  'hotlap',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['c_std=c17', 'buildtype=release', 'warning_level=2', 'b_lto=true'],
)

cc = meson.get_compiler('c')

linux = get_option('linux').require(host_machine.system() == 'linux').allowed()
has_agent = linux and host_machine.cpu_family() in ['x86_64', 'aarch64']

add_project_arguments(
  '-DHL_LINUX=@0@'.format(linux.to_int()),
  '-DHL_HAS_AGENT=@0@'.format(has_agent.to_int()),
  '-D_GNU_SOURCE',
  '-D_DARWIN_C_SOURCE',
  '-D_REENTRANT',
  '-D_FILE_OFFSET_BITS=64',
  cc.get_supported_arguments(
    '-Wconversion',
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wno-missing-field-initializers',
    '-Wno-enum-float-conversion', # Integer constants are enumerators.
    # Loading two fields as one vector just after they were stored apart stalls the readers.
    '-fno-tree-slp-vectorize',
  ),
  language: 'c',
)

# Each folder's meson.build adds to these two.
sources = []
libraries = []
subdir('src/base')
subdir('src/stats')
subdir('src/io')
subdir('src/exec')
subdir('src/symbol')
subdir('src/model')
subdir('src/read')
subdir('src/analyze')
subdir('src/write')
subdir('src/present')
if has_agent
  subdir('src/agent')
endif
subdir('src/measure')
subdir('src/pgo')
subdir('web')

includes = include_directories('src')
core = declare_dependency(
  link_with: static_library('hotlap', sources, include_directories: includes, dependencies: libraries),
  include_directories: includes,
  dependencies: libraries,
)

subdir('src/cli')
version_arg = '-DHL_VERSION="@0@"'.format(meson.project_version())
executable(
  'hotlap',
  cli_sources,
  c_args: version_arg,
  dependencies: core,
)

subdir('tests/unit')
if get_option('fuzzer')
  subdir('tests/fuzz')
endif
