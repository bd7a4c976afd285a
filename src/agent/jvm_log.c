/* A JVMTI agent that writes the log of jit_protocol.h: the methods of each class as it is prepared,
 * and each piece of generated code. It takes no samples.
 *
 * The few parts of JNI and JVMTI that it needs are declared here, by the numbers that their
 * specifications give them, so that hotlap builds without a JDK. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "agent/agent.h"
#include "agent/heap/heap.h"
#include "agent/jit.h"
#include "agent/jit_protocol.h"

/* A JavaVM, a JNIEnv or a jvmtiEnv: each points to its table of functions. */
typedef void *const *const *interface;

typedef struct {
    int64_t bytecode_index;
    int32_t line;
} line_entry;

typedef struct {
    const char *pc;
    int32_t depth;
    void **methods;
    int32_t *bytecode_indexes;
} scopes;

typedef struct compile_record {
    int32_t kind, major_version, minor_version;
    struct compile_record *next;
    int32_t count; /* These two follow only if the kind is INLINE_INFO. */
    scopes *runs;
} compile_record;

/* Functions, numbered from 1, and their parameters after the first. Each returns 0 on success. */
#define GET_ENV 7, void *, int32_t
#define SET_NOTIFICATION_MODE 2, int, int, void *, ...
#define DEALLOCATE 47, void *
#define GET_CLASS_SIGNATURE 48, void *, char **, char **
#define GET_SOURCE_FILE_NAME 50, void *, char **
#define GET_CLASS_METHODS 52, void *, int32_t *, void ***
#define GET_METHOD_NAME 64, void *, char **, char **, char **
#define GET_LINE_NUMBER_TABLE 70, void *, int32_t *, line_entry **
#define GET_LOADED_CLASSES 78, int32_t *, void ***
#define GET_VERSION_NUMBER 88, int32_t *
#define SET_EVENT_CALLBACKS 122, void *, int32_t
#define GENERATE_EVENTS 123, int
#define ADD_CAPABILITIES 142, const void *
#define NUMBERED(object, number, ...) ((int (*)(interface, __VA_ARGS__))(*(object))[(number)-1])
#define FUNCTION(object, ...) NUMBERED(object, __VA_ARGS__)
#define CALL(object, function, ...) FUNCTION(object, function)(object, __VA_ARGS__)

/* JNI's functions are numbered from 0, and return what they find. */
#define JNI(result, number, ...) ((result(*)(interface, __VA_ARGS__))(*jni)[number])
#define EXCEPTION_CLEAR ((void (*)(interface))(*jni)[17])
#define PUSH_LOCAL_FRAME JNI(int, 19, int32_t)
#define POP_LOCAL_FRAME JNI(void *, 20, void *)
#define GET_OBJECT_CLASS JNI(void *, 31, void *)
#define GET_FIELD_ID JNI(void *, 94, void *, const char *, const char *)
#define GET_OBJECT_FIELD JNI(void *, 95, void *, void *)
#define GET_STRING_UTF_CHARS JNI(const char *, 169, void *, void *)
#define RELEASE_STRING_UTF_CHARS JNI(void, 170, void *, const char *)

enum {
    JVMTI_VERSION_1 = 0x30010000,
    INLINE_INFO = 2,
    /* Events. */
    VM_INIT = 50,
    CLASS_PREPARE = 56,
    COMPILED_METHOD_LOAD = 68,
    DYNAMIC_CODE_GENERATED = 70,
    /* Capabilities: source files' names, line numbers, and events for compiled methods. */
    CAPABILITIES = 1 << 11 | 1 << 12 | 1 << 27,
    /* Up to this version, a jmethodID points to the address of HotSpot's Method. */
    LAST_WITH_DIRECT_IDS = 25,
};

static hl_jit_piece code_log;

/* JVM_GetProtectionDomain, up to JDK 24. After that, the domain is a field of the class. */
static void *(*domain_of_class)(interface jni, void *class);

/* How to get from a Method to its bytecodes, which follow its ConstMethod. */
static struct {
    bool is_known;
    uint64_t const_method_offset, code_size_offset, const_method_size;
} layout;

typedef struct {
    char *bytes;
    size_t size, room;
    bool has_failed;
} record;

typedef struct {
    hl_heap_allowance left;
    bool is_ignored;
} heap_sampling;

static void resume_heap_sampling(const heap_sampling *saved)
{
    hl_heap_left = saved->left;
    hl_heap_is_ignored = saved->is_ignored;
}

/* What the log allocates, in the JVM too, is not the program's doing. This lasts until the function
 * returns. */
#define PAUSE_HEAP_SAMPLING()                                                \
    __attribute__((cleanup(resume_heap_sampling), unused))                   \
    const heap_sampling saved_sampling = {hl_heap_left, hl_heap_is_ignored}; \
    hl_heap_is_ignored = true

static void put(record *out, const void *bytes, size_t size)
{
    if (size > out->room - out->size) {
        size_t room = 2 * (out->size + size) + 4096;
        char *larger = realloc(out->bytes, room);
        out->has_failed |= !larger;
        if (!larger)
            return;
        out->bytes = larger;
        out->room = room;
    }
    memcpy(out->bytes + out->size, bytes, size);
    out->size += size;
}

#define PUT(out, type, value) put(out, &(type){(type)(value)}, sizeof(type))

static void put_text(record *out, const char *text)
{
    put(out, text ? text : "", text ? strlen(text) + 1 : 1);
}

static record begin(hl_jvm_record_kind kind)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    record out = {0};
    put(&out, &(hl_jvm_header){0, kind, now.tv_sec * 1000000000 + now.tv_nsec},
        sizeof(hl_jvm_header));
    return out;
}

static void end(record *out)
{
    uint32_t size = (uint32_t)out->size;
    if (!out->has_failed) {
        memcpy(out->bytes, &size, sizeof size);
        hl_agent_append_to_log(&code_log, out->bytes, size);
    }
    free(out->bytes);
}

static void put_method(interface jvmti, record *out, void *id)
{
    const char *method = layout.is_known ? *(const char **)id : NULL;
    const char *constant = method ? *(const char *const *)(method + layout.const_method_offset) : 0;
    PUT(out, uint64_t, id);
    PUT(out, uint64_t, method);
    PUT(out, uint64_t, constant ? constant + layout.const_method_size : NULL);
    PUT(out, uint32_t, constant ? *(const uint16_t *)(constant + layout.code_size_offset) : 0);

    char *name = NULL;
    CALL(jvmti, GET_METHOD_NAME, id, &name, NULL, NULL);
    put_text(out, name);
    CALL(jvmti, DEALLOCATE, name);

    int32_t count = 0;
    line_entry *lines = NULL;
    if (CALL(jvmti, GET_LINE_NUMBER_TABLE, id, &count, &lines) != 0)
        count = 0;
    PUT(out, uint32_t, count);
    for (int32_t i = 0; i < count; i++) {
        PUT(out, uint16_t, lines[i].bytecode_index);
        PUT(out, uint16_t, lines[i].line);
    }
    CALL(jvmti, DEALLOCATE, lines);
}

static void *field_of(interface jni, void *object, const char *name, const char *signature)
{
    if (!object)
        return NULL;
    void *field = GET_FIELD_ID(jni, GET_OBJECT_CLASS(jni, object), name, signature);
    if (!field)
        EXCEPTION_CLEAR(jni);
    return field ? GET_OBJECT_FIELD(jni, object, field) : NULL;
}

/* What getProtectionDomain().getCodeSource().getLocation().getPath() gives, but read from the
 * fields, since calls would run Java code in the middle of the program's. */
static void put_origin(interface jni, record *out, void *class)
{
    enum { REFERENCES = 8 };
    if (!jni || PUSH_LOCAL_FRAME(jni, REFERENCES) != 0) {
        put_text(out, NULL);
        return;
    }
    void *domain = domain_of_class ? domain_of_class(jni, class)
                                   : field_of(jni, class, "protectionDomain",
                                              "Ljava/security/ProtectionDomain;");
    void *source = field_of(jni, domain, "codesource", "Ljava/security/CodeSource;");
    void *url = field_of(jni, source, "location", "Ljava/net/URL;");
    void *path = field_of(jni, url, "path", "Ljava/lang/String;");
    const char *text = path ? GET_STRING_UTF_CHARS(jni, path, NULL) : NULL;
    put_text(out, text);
    if (text)
        RELEASE_STRING_UTF_CHARS(jni, path, text);
    POP_LOCAL_FRAME(jni, NULL);
}

static void log_class(interface jvmti, interface jni, void *thread, void *class)
{
    (void)thread;
    PAUSE_HEAP_SAMPLING();
    int32_t count = 0;
    void **methods = NULL;
    if (CALL(jvmti, GET_CLASS_METHODS, class, &count, &methods) != 0 || count == 0)
        return;
    char *signature = NULL;
    char *file = NULL;
    CALL(jvmti, GET_CLASS_SIGNATURE, class, &signature, NULL);
    CALL(jvmti, GET_SOURCE_FILE_NAME, class, &file);
    record out = begin(HL_JVM_CLASS);
    put_text(&out, signature);
    put_text(&out, file);
    put_origin(jni, &out, class);
    for (int32_t i = 0; i < count; i++)
        put_method(jvmti, &out, methods[i]);
    end(&out);
    CALL(jvmti, DEALLOCATE, signature);
    CALL(jvmti, DEALLOCATE, file);
    CALL(jvmti, DEALLOCATE, (void *)methods);
}

static bool are_alike(const scopes *a, const scopes *b)
{
    size_t depth = (size_t)a->depth;
    return a->depth == b->depth &&
           memcmp(a->bytecode_indexes, b->bytecode_indexes, depth * sizeof(int32_t)) == 0 &&
           memcmp((void *)a->methods, (void *)b->methods, depth * sizeof(void *)) == 0;
}

static void log_compiled(interface jvmti, void *method, int32_t size, const char *start,
                         int32_t map_length, const void *map, const compile_record *about)
{
    (void)jvmti;
    (void)map_length;
    (void)map;
    PAUSE_HEAP_SAMPLING();
    record out = begin(HL_JVM_COMPILED);
    PUT(&out, uint64_t, start);
    PUT(&out, uint32_t, size);
    PUT(&out, uint64_t, method);
    while (about && about->kind != INLINE_INFO)
        about = about->next;
    for (int32_t i = 0; about && i < about->count; i++) {
        const scopes *run = &about->runs[i];
        if (i + 1 < about->count && are_alike(run, run + 1))
            continue;
        PUT(&out, uint32_t, run->pc - start);
        PUT(&out, uint32_t, run->depth);
        for (int32_t k = 0; k < run->depth; k++) {
            PUT(&out, uint64_t, run->methods[k]);
            PUT(&out, int32_t, run->bytecode_indexes[k]);
        }
    }
    end(&out);
}

static void log_stub(interface jvmti, const char *name, const void *start, int32_t size)
{
    (void)jvmti;
    PAUSE_HEAP_SAMPLING();
    record out = begin(HL_JVM_STUB);
    PUT(&out, uint64_t, start);
    PUT(&out, uint32_t, size);
    put_text(&out, name);
    end(&out);
}

/* The JVM tells of nothing that it loads or compiles while it starts. Those classes are its own,
 * so their origins are not needed; -Xcheck:jni would complain of the references to them all. */
static void log_earlier_code(interface jvmti, interface jni, void *thread)
{
    (void)jni;
    PAUSE_HEAP_SAMPLING();
    int32_t count = 0;
    void **classes = NULL;
    if (CALL(jvmti, GET_LOADED_CLASSES, &count, &classes) != 0)
        return;
    for (int32_t i = 0; i < count; i++)
        log_class(jvmti, NULL, thread, classes[i]);
    CALL(jvmti, DEALLOCATE, (void *)classes);
    CALL(jvmti, GENERATE_EVENTS, COMPILED_METHOD_LOAD);
}

/* HotSpot exports tables of its types and their fields, for debuggers. Each variable is named
 * gHotSpotVM, the table's name, and a suffix. */
static uint64_t exported(const char *table, const char *suffix)
{
    char name[80];
    snprintf(name, sizeof name, "gHotSpotVM%s%s", table, suffix);
    const uint64_t *variable = dlsym(RTLD_DEFAULT, name);
    return variable ? *variable : 0;
}

/* A column of the row for this type, and for this field unless that is null. */
static bool look_up(const char *table, const char *type, const char *field, const char *column,
                    uint64_t *value)
{
    uint64_t stride = exported(table, "EntryArrayStride");
    uint64_t type_at = exported(table, "EntryTypeNameOffset");
    uint64_t field_at = exported(table, "EntryFieldNameOffset");
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    for (const char *row = (const char *)exported(table, "s"); row && stride; row += stride) {
        const char *name = *(const char *const *)(row + type_at);
        if (!name)
            break;
        if (strcmp(name, type) == 0 &&
            (!field || strcmp(*(const char *const *)(row + field_at), field) == 0)) {
            *value = *(const uint64_t *)(row + exported(table, column));
            return true;
        }
    }
    return false;
}

static bool learn_layout(interface jvmti)
{
    int32_t version = 0;
    const char *offset = "EntryOffsetOffset";
    return CALL(jvmti, GET_VERSION_NUMBER, &version) == 0 &&
           (version >> 16 & 0xfff) <= LAST_WITH_DIRECT_IDS &&
           look_up("Struct", "Method", "_constMethod", offset, &layout.const_method_offset) &&
           look_up("Struct", "ConstMethod", "_code_size", offset, &layout.code_size_offset) &&
           look_up("Type", "ConstMethod", NULL, "EntrySizeOffset", &layout.const_method_size);
}

HL_INTERPOSED int Agent_OnLoad_hotlap(interface vm, const char *options, void *reserved);

/* Whatever fails, it returns 0, since anything else would stop the JVM. */
int Agent_OnLoad_hotlap(interface vm, const char *options, void *reserved)
{
    (void)options;
    (void)reserved;
    interface jvmti = NULL;
    const uint32_t capabilities[4] = {CAPABILITIES};
    if (code_log.pid || !hl_agent_wants(HL_AGENT_JIT_LOGS) ||
        CALL(vm, GET_ENV, (void *)&jvmti, JVMTI_VERSION_1) != 0 ||
        CALL(jvmti, ADD_CAPABILITIES, capabilities) != 0)
        return 0;
    code_log = hl_agent_open_log(HL_JIT_OF_JVM);
    layout.is_known = learn_layout(jvmti);
    domain_of_class = (__typeof__(domain_of_class))dlsym(RTLD_DEFAULT, "JVM_GetProtectionDomain");
    void *callbacks[] = {
        (void *)log_earlier_code, /* For VM_INIT, the first event. */
        [CLASS_PREPARE - VM_INIT] = (void *)log_class,
        [COMPILED_METHOD_LOAD - VM_INIT] = (void *)log_compiled,
        [DYNAMIC_CODE_GENERATED - VM_INIT] = (void *)log_stub,
    };
    CALL(jvmti, SET_EVENT_CALLBACKS, (void *)callbacks, (int32_t)sizeof callbacks);
    for (int i = 0; i < (int)(sizeof callbacks / sizeof *callbacks); i++)
        if (callbacks[i])
            CALL(jvmti, SET_NOTIFICATION_MODE, 1, VM_INIT + i, NULL);
    return 0;
}
