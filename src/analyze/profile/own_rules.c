#include "analyze/profile/own_rules.h"

#include "base/hash.h"

typedef enum {
    FUNCTION,
    NAMESPACE,
    CRATE,
    JVM_PACKAGE,
    GO_PACKAGE,
    PYTHON_MODULE,
    NODE_MODULE,
    BINARY
} word_kind;

static const struct {
    word_kind kind;
    hl_owner owner;
    const char *words;
} known[] = {
    {FUNCTION, HL_OF_SYSTEM,
     "_start start start_thread thread_start clone clone3 malloc calloc realloc free cfree "
     "memalign posix_memalign aligned_alloc malloc_consolidate sysmalloc systrim unlink_chunk "
     "tcache_get tcache_put memcpy memmove memset memcmp memchr bcmp bzero strlen strcmp "
     "strncmp strcpy strncpy strcat strchr strrchr strstr strdup strtol strtod qsort qsort_r "
     "msort_with_tmp printf fprintf sprintf snprintf vfprintf vsnprintf puts fputs fgets fread "
     "fwrite fflush fopen fclose read write readv writev pread64 pwrite64 open open64 close "
     "mmap mmap64 munmap madvise brk sbrk ioctl poll select epoll_wait send recv sendto "
     "recvfrom sendmsg recvmsg syscall nanosleep clock_nanosleep usleep clock_gettime "
     "gettimeofday sched_yield fork execve exit sin cos tan exp log pow sqrt Interpreter "
     "call_stub java_start thread_entry thread_native_entry itable vtable aeshashbody "
     "memeqbody cmpbody cmpbody1 indexbytebody countbody gogo gosave_systemstack_switch "
     "gcWriteBarrier callRet setg_gcc"},
    {NAMESPACE, HL_OF_SYSTEM,
     "std __gnu_cxx __cxxabiv1 boost absl Eigen fmt tbb v8 node JavaCalls JavaThread Thread "
     "hashbrown"},
    {CRATE, HL_OF_SYSTEM,
     "core alloc collections test compiler_builtins libc backtrace rand_core rand_chacha "
     "ppv_lite86 "
     "tokio futures futures_util rayon rayon_core serde serde_json regex regex_automata hyper "
     "mio rand parking_lot crossbeam_deque"},
    {JVM_PACKAGE, HL_OF_SYSTEM,
     "java javax jdk sun com.sun com.azul scala kotlin kotlinx groovy clojure one.profiler I2C "
     "System "
     "Microsoft"},
    {JVM_PACKAGE, HL_OF_PACKAGE,
     "org.apache org.xerial com.intellij org.springframework org.eclipse org.hibernate org.junit "
     "org.slf4j org.openjdk "
     "org.gradle org.jboss org.mozilla org.codehaus com.google com.fasterxml com.yammer "
     "io.netty io.grpc io.vertx io.micrometer io.opentelemetry io.prometheus io.pyroscope "
     "ch.qos jakarta reactor akka okhttp3 okio"},
    {GO_PACKAGE, HL_OF_SYSTEM,
     "archive bufio bytes cmp compress container context crypto database debug embed encoding "
     "errors expvar flag fmt go hash html image index internal io iter log maps math mime net "
     "os path plugin reflect regexp runtime slices sort strconv strings sync syscall testing "
     "text time unicode unique unsafe vendor weak type"},
    {PYTHON_MODULE, HL_OF_SYSTEM,
     "_bootlocale _collections_abc _strptime _weakrefset abc argparse ast asyncio base64 "
     "bisect bz2 codecs collections concurrent contextlib copy csv ctypes dataclasses datetime "
     "decimal difflib email encodings enum fnmatch fractions functools genericpath glob gzip "
     "hashlib heapq html http importlib inspect json linecache logging lzma multiprocessing "
     "ntpath os pathlib pickle posixpath pprint queue random re runpy selectors shutil site "
     "socket socketserver sqlite3 sre_compile sre_parse ssl statistics string subprocess "
     "tarfile tempfile textwrap threading tokenize traceback typing unittest urllib uuid "
     "warnings weakref xml zipfile"},
    {PYTHON_MODULE, HL_OF_PACKAGE,
     "numpy scipy pandas sklearn torch tensorflow jax matplotlib PIL django flask werkzeug "
     "fastapi starlette pydantic uvicorn gunicorn celery sqlalchemy requests urllib3 aiohttp "
     "botocore jinja2 yaml click _pytest pluggy"},
    {NODE_MODULE, HL_OF_SYSTEM,
     "assert async_hooks buffer child_process cluster console constants crypto dgram "
     "diagnostics_channel dns domain events fs fs/promises http http2 https inspector module net "
     "os "
     "path perf_hooks process punycode querystring readline repl stream string_decoder sys timers "
     "tls trace_events tty url util v8 vm wasi worker_threads zlib _http_agent _http_client "
     "_http_common _http_incoming _http_outgoing _http_server _stream_duplex _stream_passthrough "
     "_stream_readable _stream_transform _stream_wrap _stream_writable _tls_common _tls_wrap"},
    {BINARY, HL_OF_SYSTEM,
     "ld libc libm libdl librt libpthread libgcc_s libstdc++ libc++ libc++abi libstd libgomp "
     "libomp libpython libruby libperl libnode libjvm libjava libjli libnio libnet libzip "
     "libjimage libverify libasync libasyncProfiler libcoreclr libart libsystem_c "
     "libsystem_kernel libsystem_malloc libsystem_platform libsystem_pthread libdyld dyld "
     "libobjc ntdll kernel32 KernelBase ucrtbase vmlinux kernel linux python pypy Python node "
     "nodejs deno bun java ruby perl php lua luajit dotnet sh bash dash zsh busybox env"},
    /* What runtimes bring along, wherever they are installed. */
    {BINARY, HL_OF_SYSTEM,
     "libcrypto libssl libuv libz libicuuc libicui18n libnghttp libcares libawt libjsig "
     "libmanagement libinstrument libextnet libsunec javac"},
    /* What Nsight Systems loads into the program that it profiles. */
    {BINARY, HL_OF_SYSTEM, "libToolsInjection libToolsInjectionProxy libToolsInjectionCuda"},
};

#define PACKAGE_FOLDERS                                                                   \
    "site-packages/ dist-packages/ node_modules/ /.cargo/ /cargo/registry/ /pkg/mod/ @v " \
    "/vendor/ third_party/ /_deps/ gems/ /.conan /vcpkg_installed/ /nix/store/ /Cellar/ " \
    "/homebrew/ /usr/local/lib/"
/* They start the program that the user means, as in `npx marked`. */
#define PACKAGE_MANAGERS "/node_modules/npm/ /node_modules/corepack/ /share/nodejs/npm/"
#define SYSTEM_FOLDERS                                                                 \
    "/usr/include/ /include/c++/ /lib/gcc/ /lib/clang/ /sysdeps/ /rustc/ /rust/deps/ " \
    "/rustlib/ library/core/src/ library/alloc/src/ library/std/src/ /lib/python "     \
    "/lib64/python \\Lib\\ /lib/ruby/ /jvm/ /jre/ /Xcode.app/ :\\Windows\\"
#define SYSTEM_ROOTS                                                                            \
    "(unknown) /lib/ /lib64/ /usr/lib/ /usr/lib64/ /System/ /system/ /apex/ node: internal/ [ " \
    "<frozen "                                                                                  \
    "<built-in <internal:"
#define PROGRAM_ROOTS "/bin/ /sbin/ /usr/bin/ /usr/sbin/ /usr/libexec/ /usr/share/"
#define SYSTEM_PREFIXES                                                                        \
    "__ _dl_ _IO_ _int_ _Unwind_ _Py Py_ PyEval_ PyObject_ PyRun_ pymain_ pthread_ Builtins_ " \
    "Builtin: BytecodeHandler: Stub: Handler: RegExp: StubRoutines JVM_ Java_java_ Java_sun_ " \
    "Java_jdk_ x_cgo_ _cgo_ [ 0x (root) (program) (idle) (garbage"

static hl_digest key_of(word_kind kind, hl_str word)
{
    hl_digest key = hl_digest_of(word);
    key.high += kind;
    return key;
}

void hl_own_rules_init(hl_own_rules *rules, bool in_go)
{
    *rules = (hl_own_rules){.in_go = in_go};
    for (size_t i = 0; i < HL_COUNT(known); i++) {
        hl_str word;
        for (hl_str rest = hl_str_of(known[i].words); hl_str_split(&rest, ' ', &word);) {
            hl_digest key = key_of(known[i].kind, word);
            hl_map_intern(&rules->words, key.low, key.high, known[i].owner);
        }
    }
}

void hl_own_rules_free(hl_own_rules *rules)
{
    hl_map_free(&rules->words);
}

static hl_owner look_up(const hl_own_rules *rules, word_kind kind, hl_str word, hl_owner otherwise)
{
    hl_digest key = key_of(kind, word);
    uint32_t owner = hl_map_get(&rules->words, key.low, key.high);
    return owner == HL_NONE ? otherwise : (hl_owner)owner;
}

/* The text before the first of `stops`, or all of it. */
static hl_str before_any(hl_str text, const char *stops)
{
    size_t end = 0;
    while (end < text.len && !strchr(stops, text.ptr[end]))
        end++;
    return hl_str_slice(text, 0, end);
}

bool hl_is_script(hl_str path)
{
    return hl_str_ends_in(path, ".py .pyx .js .mjs .cjs .ts .tsx .jsx .rb .php .lua");
}

/* As "libc" of "libc-2.31.so", or "python" of "python3.12". */
static hl_str stem_of(hl_str binary)
{
    hl_str stem = before_any(binary, ".");
    hl_str head = before_any(stem, "-");
    bool has_version = head.len + 1 < stem.len && hl_is_digit(stem.ptr[head.len + 1]);
    if (has_version || hl_str_is_in(head, "ld libstd linux"))
        stem = head;
    while (stem.len && hl_is_digit(stem.ptr[stem.len - 1]) && !hl_str_eq(stem, HL_S("kernel32")))
        stem.len--;
    return stem;
}

/* Gradle builds a project's own jar in build/libs. */
static hl_owner owner_of_jar(hl_str path)
{
    hl_str folder = hl_str_slice(path, 0, path.len - hl_str_basename(path).len);
    bool is_shelved =
        hl_str_contains_any(folder, "/.m2/ /.gradle/ /.ivy2/ /coursier/ /usr/share/") ||
        (hl_str_ends_in(folder, "/lib/ /libs/ /jars/ /deps/ /dependency/ /dependencies/") &&
         !hl_str_ends(folder, HL_S("/build/libs/")));
    return is_shelved ? HL_OF_CLASS_PATH : HL_OF_USER;
}

hl_owner hl_owner_of_path(const hl_own_rules *rules, hl_str path)
{
    hl_str base = hl_str_basename(path);
    bool is_library =
        hl_str_ends_in(base, ".so .dylib .dll") || hl_str_contains(base, HL_S(".so."));
    bool is_binary = is_library || hl_str_ends(base, HL_S(".exe")) ||
                     before_any(base, ".").len == base.len || hl_is_digit(base.ptr[base.len - 1]);
    if (hl_str_eq(path, HL_S("~"))) /* Python's built-in functions. */
        return HL_OF_SYSTEM;
    if (hl_str_eq(path, HL_S("<string>"))) /* What namedtuple and dataclass generate. */
        return HL_OF_PACKAGE;
    if (hl_str_is_in(path, "[eval] [stdin]")) /* The script of `node -e` or `node -`. */
        return HL_OF_USER;
    if (hl_str_ends(base, HL_S(".jar")))
        return owner_of_jar(path);
    if (is_binary && look_up(rules, BINARY, stem_of(base), HL_OF_USER) == HL_OF_SYSTEM)
        return HL_OF_SYSTEM;
    if (hl_str_contains_any(path, PACKAGE_MANAGERS))
        return HL_OF_SYSTEM;
    if (hl_str_contains_any(path, "site-packages dist-packages node_modules/"))
        return HL_OF_PACKAGE;
    if (hl_str_contains_any(path, SYSTEM_FOLDERS) || hl_str_starts_in(path, SYSTEM_ROOTS))
        return HL_OF_SYSTEM;
    if (hl_str_contains_any(path, PACKAGE_FOLDERS) || hl_str_starts_in(path, PROGRAM_ROOTS) ||
        (is_library && (base.len == path.len || hl_str_contains_any(path, "conda /envs/ /jdk"))))
        return HL_OF_PACKAGE;
    if (rules->in_old_node && hl_str_ends(path, HL_S(".js")))
        return look_up(rules, NODE_MODULE, hl_str_slice(path, 0, path.len - strlen(".js")),
                       HL_OF_USER);
    /* py-spy gives a path from the folder that Python found the module in. */
    if (hl_str_ends(path, HL_S(".py")))
        return look_up(rules, PYTHON_MODULE, before_any(path, "/\\."), HL_OF_USER);
    return HL_OF_USER;
}

hl_str hl_script_in_name(hl_str name)
{
    size_t frozen = hl_str_find(name, HL_S("<frozen "));
    if (frozen != HL_NOWHERE)
        return hl_str_from(name, frozen);
    hl_str place = hl_str_take(&name, HL_S("py::")) ? hl_str_after(name, HL_S(":")) : HL_S("");
    size_t blank = hl_str_find_last_byte(name, ' ');
    if (!place.len && blank != HL_NOWHERE)
        place = hl_str_from(name, blank + 1);
    hl_str_take(&place, HL_S("("));
    while (place.len && (hl_is_digit(place.ptr[place.len - 1]) || place.ptr[place.len - 1] == ':' ||
                         place.ptr[place.len - 1] == ')'))
        place.len--;
    return hl_is_script(place) || hl_str_starts(place, HL_S("node:")) ? place : HL_S("");
}

static bool is_capital(char c)
{
    return c >= 'A' && c <= 'Z';
}

/* Of "a.b.Class.method", "a/b/Class.method" or "La/b/Class;.method". */
static hl_str jvm_package_of(hl_str name)
{
    if (name.len > 1 && name.ptr[0] == 'L' && !is_capital(name.ptr[1]) &&
        hl_str_contains(name, HL_S("/")))
        name = hl_str_from(name, 1);
    name = before_any(name, " (:<");
    for (size_t i = 1; i + 1 < name.len; i++)
        if ((name.ptr[i] == '.' || name.ptr[i] == '/') && is_capital(name.ptr[i + 1]))
            return hl_str_slice(name, 0, i);
    return HL_S("");
}

hl_str hl_package_of(hl_str name, bool in_go)
{
    if (!in_go)
        return jvm_package_of(name);
    hl_str path = before_any(name, "[( :");
    hl_str last = hl_str_basename(path);
    size_t dot = hl_str_find_byte(last, '.');
    return dot == HL_NOWHERE ? HL_S("") : hl_str_slice(path, 0, path.len - last.len + dot);
}

static hl_owner owner_of_jvm_package(const hl_own_rules *rules, hl_str package)
{
    char two[64];
    hl_str first = before_any(package, "./");
    hl_str second = before_any(hl_str_from(package, HL_MIN(first.len + 1, package.len)), "./");
    hl_owner owner = look_up(rules, JVM_PACKAGE, first, HL_OF_USER);
    if (owner != HL_OF_USER || !second.len || first.len + second.len >= sizeof two)
        return owner;
    memcpy(two, package.ptr, first.len + 1 + second.len);
    two[first.len] = '.';
    return look_up(rules, JVM_PACKAGE, (hl_str){two, first.len + 1 + second.len}, HL_OF_USER);
}

/* Of a C++ or Rust path; unknown unless it starts with a library's namespace. */
static hl_owner owner_of_namespace(const hl_own_rules *rules, hl_str path, bool has_file)
{
    hl_str first = before_any(path, ":<( ");
    if (!hl_str_starts(hl_str_from(path, first.len), HL_S("::")))
        return HL_OF_UNKNOWN;
    hl_owner owner = look_up(rules, NAMESPACE, first, HL_OF_UNKNOWN);
    return owner != HL_OF_UNKNOWN || has_file ? owner : look_up(rules, CRATE, first, HL_OF_UNKNOWN);
}

/* Rust's "<Type as Trait>::f" is a library's only if neither the type nor the trait is the user's.
 */
static hl_owner owner_of_impl(const hl_own_rules *rules, hl_str name, bool has_file)
{
    while (hl_str_take(&name, HL_S("<")) || hl_str_take(&name, HL_S("&")) ||
           hl_str_take(&name, HL_S("mut ")))
        continue;
    hl_owner of_type = owner_of_namespace(rules, name, has_file);
    hl_str trait = hl_str_after(name, HL_S(" as "));
    if (of_type == HL_OF_UNKNOWN && hl_str_contains(before_any(name, "<>( "), HL_S("::")))
        return HL_OF_UNKNOWN;
    if (trait.len)
        return owner_of_namespace(rules, trait, has_file);
    /* Only the standard library adds methods to a primitive type, as in "<usize>::pow". */
    return of_type == HL_OF_UNKNOWN && hl_str_contains(name, HL_S(">::")) ? HL_OF_SYSTEM : of_type;
}

hl_owner hl_owner_of_name(const hl_own_rules *rules, hl_str name, bool has_file)
{
    if (hl_str_contains(name, HL_S(" - "))) /* Pyroscope's "FILE:LINE - FUNCTION". */
        name = hl_str_after(name, HL_S(" - "));
    if (hl_str_contains(name, HL_S("$$Lambda")) || hl_str_starts(name, HL_S("type:")))
        return HL_OF_SYSTEM; /* Generated by the JVM, or by Go's compiler. */
    if (hl_str_starts(name, HL_S("<")))
        return owner_of_impl(rules, name, has_file);
    hl_owner owner = owner_of_namespace(rules, name, has_file);
    if (owner != HL_OF_UNKNOWN)
        return owner;
    hl_str package = hl_package_of(name, rules->in_go);
    if (package.len)
        return rules->in_go ? look_up(rules, GO_PACKAGE, before_any(package, "/"), HL_OF_USER)
                            : owner_of_jvm_package(rules, package);
    hl_str type = before_any(name, ". (:");
    if (type.len && is_capital(type.ptr[0]) &&
        hl_str_starts(hl_str_from(name, type.len), HL_S(".")))
        return HL_OF_USER; /* A method of a class in no package. */
    if (has_file && !rules->in_go)
        return HL_OF_UNKNOWN;
    if (hl_str_starts_in(name, SYSTEM_PREFIXES) || hl_str_starts(name, HL_S("operator new")) ||
        hl_str_starts(name, HL_S("operator delete")) || hl_str_ends(name, HL_S("@plt")))
        return HL_OF_SYSTEM;
    return look_up(rules, FUNCTION, before_any(name, "@ "), HL_OF_UNKNOWN);
}

bool hl_enters_kernel(hl_str name)
{
    return hl_str_starts_in(
        name, "entry_SYSCALL system_call do_syscall_ asm_exc_ asm_sysvec_ asm_common_interrupt "
              "el0t_ el0_ ret_from_ page_fault apic_timer_interrupt");
}
