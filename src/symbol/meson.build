sources += files(
  'brackets.c',
  'demangle.c',
  'itanium.c',
  'punycode.c',
  'rust_legacy.c',
  'rust_v0.c',
  'rust_v0_tokens.c',
  'shorten.c',
)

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
