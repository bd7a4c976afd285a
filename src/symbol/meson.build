sources += files(
  'brackets.c',
  'clones.c',
  'debuginfod.c',
  'demangle.c',
  'disassemble.c',
  'itanium.c',
  'kernel.c',
  'kernel_operation.c',
  'library.c',
  'listing.c',
  'locate.c',
  'perf_names.c',
  'punycode.c',
  'python/code.c',
  'python/stack.c',
  'python/threads.c',
  'python/versions.c',
  'rust_legacy.c',
  'rust_v0.c',
  'rust_v0_tokens.c',
  'shorten.c',
  'symbol_table.c',
  'unwind.c',
)

libraries += dependency('dl')

# Only the headers are used here: elfutils.c loads the library when a binary is first opened.
libdw = dependency('libdw', version: '>=0.171', required: get_option('libdw'))
if libdw.found()
  sources += files(
    'binary.c',
    'cfi_read.c',
    'debug_info.c',
    'elf_symbols.c',
    'elfutils.c',
    'go_symbols.c',
  )
  libraries += libdw.partial_dependency(compile_args: true)
else
  sources += files('binary_absent.c')
endif

# Loading a shared C++ library would slow every start. From the archive, the linker takes only the
# demangler, which is plain C.
demangler = cc.find_library('supc++', static: true, required: false)
if not demangler.found()
  demangler = cc.find_library(host_machine.system() == 'darwin' ? 'c++abi' : 'stdc++')
endif
libraries += demangler

# With these two, itanium.c can stop GCC's demangler when a symbol makes it run away.
if (
  cc.has_function('__gcclibcxx_demangle_callback', dependencies: demangler)
  and cc.has_function('pthread_timedjoin_np', dependencies: dependency('threads'))
)
  libraries += declare_dependency(compile_args: '-DHL_HAVE_DEMANGLE_CALLBACK')
endif
