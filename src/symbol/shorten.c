/* shorten.c: a name does not say which language it is from, so this reads each as C++ or Rust, and
 * gives up at the first thing outside brackets that neither would have there: the '.' of Go and
 * Java, the lone ':' of V8, the " (file)" of Python. */
#include "symbol/shorten.h"

#include "symbol/brackets.h"
#include "symbol/clones.h"
#include "symbol/mangling.h"

/* A return type looks like a name until a space ends it. So each word is written out as though it
 * were the name, and taken back when another follows. */
typedef struct {
    hl_str rest;
    hl_buf *out;
    size_t word_start;   /* In `out`. */
    bool dropped_words;  /* What came before this word was taken for a return type. */
    bool is_function;    /* This word has arguments or template arguments, as prose does not. */
    bool saw_cxx;        /* There was a "::", a template, a pointer or a built-in type. */
    bool in_conversion;  /* After "operator ", where spaces belong to the name. */
    bool in_declarator;  /* After the first '(' of "void (*name(int))(char)". */
    bool awaits_pointer; /* Between that '(' and its '*'. */
} scanner;

static char peek(const scanner *scan, size_t ahead)
{
    return (char)(ahead < scan->rest.len ? scan->rest.ptr[ahead] : 0);
}

static bool looking_at(const scanner *scan, const char *text)
{
    return hl_str_starts(scan->rest, hl_str_of(text));
}

static hl_str drop(scanner *scan, size_t len)
{
    hl_str taken = hl_str_slice(scan->rest, 0, len);
    scan->rest = hl_str_from(scan->rest, len);
    return taken;
}

static void keep(scanner *scan, size_t len)
{
    hl_buf_add(scan->out, drop(scan, len));
}

static hl_str drop_group(scanner *scan)
{
    return drop(scan, hl_bracket_group_len(scan->rest));
}

static void keep_group(scanner *scan)
{
    hl_buf_add(scan->out, drop_group(scan));
}

static hl_str word_so_far(const scanner *scan)
{
    return hl_str_from(hl_buf_str(scan->out), scan->word_start);
}

static bool at_segment_start(const scanner *scan)
{
    hl_str word = word_so_far(scan);
    return word.len == 0 || hl_str_ends(word, HL_S("::"));
}

/* Whether `text` is made of identifiers, dots and at signs, as in ".cold.1" or "@@GLIBC_2.34". */
static bool is_symbol_suffix(hl_str text)
{
    for (size_t i = 0; i < text.len; i++)
        if (!hl_is_identifier_byte(text.ptr[i]) && text.ptr[i] != '.' && text.ptr[i] != '@')
            return false;
    return text.len && (text.ptr[0] == '.' || text.ptr[0] == '@');
}

static bool is_built_in_type(hl_str word)
{
    return hl_str_is_in(word, "void bool char short int long float double auto unsigned size_t");
}

static void start_next_word(scanner *scan)
{
    scan->saw_cxx |= is_built_in_type(word_so_far(scan));
    scan->out->len = scan->word_start;
    scan->dropped_words = true;
    scan->is_function = false;
}

static void collapse_template(scanner *scan)
{
    drop_group(scan);
    hl_buf_add(scan->out, HL_S("<>"));
    scan->is_function = scan->saw_cxx = true;
}

/* The first group of a lambda's name holds its parameters, and template parameters may precede
 * it: {lambda(int)#1}, {lambda<typename $T0>($T0)#1}, [lambda(int) (instance 1)], <lambda(int)>. */
static void keep_lambda(scanner *scan)
{
    hl_str lambda = drop_group(scan);
    size_t opening = strlen("{lambda");
    hl_buf_add(scan->out, hl_str_slice(lambda, 0, opening));
    hl_str rest = hl_str_from(lambda, opening);
    while (rest.len && (rest.ptr[0] == '<' || rest.ptr[0] == '('))
        rest = hl_str_from(rest, hl_bracket_group_len(rest));
    hl_buf_add(scan->out, rest);
}

static bool at_lambda(const scanner *scan)
{
    hl_str rest = hl_str_from(scan->rest, 1);
    return hl_str_take(&rest, HL_S("lambda")) && hl_identifier_len(rest) == 0;
}

/* After the word "operator". Rust may have a module of that name, which none of this matches. */
static void scan_operator(scanner *scan)
{
    /* NVIDIA's demangler writes "operator ()". */
    size_t space = peek(scan, 0) == ' ';
    hl_str rest = hl_str_from(scan->rest, space);
    /* This is how the short form of LLVM's operator<<T> reads. */
    size_t sign = hl_str_starts(rest, HL_S("<<>")) ? 1 : hl_operator_sign_len(rest);
    if (sign) {
        keep(scan, space + sign);
        if (looking_at(scan, " <"))
            keep(scan, 1);
    } else if (hl_str_starts(rest, HL_S("\"\""))) {
        keep(scan, space + 2);
        scan->in_conversion = true;
    } else if (space) {
        /* new and delete read like conversions too. */
        scan->in_conversion = true;
    }
}

static bool scan_identifier(scanner *scan)
{
    hl_str word = hl_str_slice(scan->rest, 0, hl_identifier_len(scan->rest));
    keep(scan, word.len);
    if (hl_str_eq(word, HL_S("operator"))) {
        scan_operator(scan);
    } else if (hl_str_eq(word, HL_S("decltype")) || hl_str_eq(word, HL_S("__vector"))) {
        /* Types whose parentheses are no argument list. */
        if (looking_at(scan, " ("))
            keep(scan, 1);
        if (looking_at(scan, "("))
            keep_group(scan);
    }
    return word.len > 0;
}

/* Takes a note of the compiler's, such as " [clone .cold]", or what is left of one. */
static bool drop_note(scanner *scan)
{
    if (!looking_at(scan, " [clone") && !looking_at(scan, " (.") && !looking_at(scan, " [with ") &&
        !looking_at(scan, " [enable_if:"))
        return false;
    drop(scan, 1);
    drop_group(scan);
    return true;
}

static bool drop_qualifier(scanner *scan)
{
    static const char *const qualifiers[] = {" const", " volatile", " restrict", " noexcept",
                                             " &&",    " &",        " [clone"};
    for (size_t i = 0; i < HL_COUNT(qualifiers) && scan->rest.len; i++) {
        hl_str qualifier = hl_str_of(qualifiers[i]);
        bool cut_off = hl_str_starts(qualifier, scan->rest);
        if (cut_off || hl_str_starts(scan->rest, qualifier)) {
            drop(scan, HL_MIN(qualifier.len, scan->rest.len));
            return true;
        }
    }
    return false;
}

static bool drop_arguments(scanner *scan)
{
    /* Swift's are labels, and part of the name: move(to:). */
    if (hl_str_ends(drop_group(scan), HL_S(":)")))
        return false;
    while (drop_note(scan) || drop_qualifier(scan))
        continue;
    scan->is_function = true;
    scan->in_conversion = false;

    /* What follows a declarator is the rest of the return type. */
    if ((scan->in_declarator && looking_at(scan, ")")) || looking_at(scan, " requires "))
        drop(scan, scan->rest.len);
    return scan->rest.len == 0 || looking_at(scan, ":") || looking_at(scan, "@");
}

/* The "(*)(int)" of a conversion to a function pointer, or the "(&) [3]" of one to an array. */
static void keep_converted_declarator(scanner *scan)
{
    keep_group(scan);
    if (looking_at(scan, "("))
        keep_group(scan);
}

static bool scan_parenthesis(scanner *scan)
{
    hl_str word = word_so_far(scan);
    bool after_space = hl_str_ends(word, HL_S(" "));
    if (looking_at(scan, "(anonymous namespace)") || hl_str_ends(word, HL_S("::"))) {
        keep_group(scan);
    } else if (scan->in_conversion && (after_space || looking_at(scan, "(*"))) {
        keep_converted_declarator(scan);
    } else if (word.len) {
        return drop_arguments(scan);
    } else {
        drop(scan, 1);
        scan->in_declarator = scan->awaits_pointer = true;
        return scan->dropped_words;
    }
    return true;
}

static void scan_angle(scanner *scan)
{
    /* <T as Trait>, <impl ...> and <unnamed> are segments of the path, not arguments. */
    bool is_segment =
        word_so_far(scan).len == 0 || looking_at(scan, "<impl ") || looking_at(scan, "<unnamed");
    if (at_segment_start(scan) && at_lambda(scan))
        keep_lambda(scan);
    else if (at_segment_start(scan) && is_segment)
        keep_group(scan);
    else
        collapse_template(scan);
}

static bool scan_square_bracket(scanner *scan)
{
    if (looking_at(scan, "[abi:") && !at_segment_start(scan))
        drop_group(scan);
    else if (at_lambda(scan))
        keep_lambda(scan);
    else if (scan->in_conversion)
        keep_group(scan);
    else
        return false;
    return true;
}

/* A space, '*' or '&'. */
static bool scan_separator(scanner *scan)
{
    if (word_so_far(scan).len && drop_note(scan))
        return scan->rest.len == 0 || looking_at(scan, " [") || looking_at(scan, "@");
    if (scan->in_conversion) {
        keep(scan, 1);
        return true;
    }
    if (word_so_far(scan).len == 0 && !scan->dropped_words)
        return false;
    if (drop(scan, 1).ptr[0] != ' ') {
        scan->saw_cxx = true;
        scan->awaits_pointer = false;
    }
    start_next_word(scan);
    return true;
}

static bool keep_text(scanner *scan, const char *text)
{
    if (!looking_at(scan, text))
        return false;
    keep(scan, strlen(text));
    return true;
}

/* A dot ends a C++ or Rust name, but is the heart of a Java or Go one. */
static bool scan_suffix(scanner *scan)
{
    bool after_cxx = scan->is_function && hl_str_contains(word_so_far(scan), HL_S("::"));
    if (!is_symbol_suffix(scan->rest) || (looking_at(scan, ".") && !after_cxx))
        return false;
    keep(scan, scan->rest.len);
    return true;
}

/* Takes one piece of the name. False if it shows the name to be neither C++ nor Rust. */
static bool scan_piece(scanner *scan)
{
    switch (peek(scan, 0)) {
    case ':':
        scan->saw_cxx = true;
        return keep_text(scan, "::") || (scan->rest.len == 1 && keep_text(scan, ":"));
    case '(':
        return scan_parenthesis(scan);
    case '<':
        scan_angle(scan);
        return true;
    case '[':
        return scan_square_bracket(scan);
    case '{':
        if (at_lambda(scan))
            keep_lambda(scan);
        else
            keep_group(scan);
        return true;
    case ' ':
    case '*':
    case '&':
        return scan_separator(scan);
    case '.':
    case '@':
        return scan_suffix(scan);
    case '~':
        return at_segment_start(scan) && keep_text(scan, "~");
    case '\'':
        /* LLVM writes 'lambda0'(int) and 'unnamed'. */
        return scan->saw_cxx && keep_text(scan, "'");
    case '-':
        /* As in "construction vtable for Base-in-Derived". */
        return keep_text(scan, "-in-");
    default:
        return scan_identifier(scan);
    }
}

/* The length of DTrace's "module`", or 0. */
static size_t module_len(hl_str name)
{
    size_t backtick = hl_str_find_byte(name, '`');
    if (backtick == HL_NOWHERE)
        return 0;
    for (size_t i = 0; i < backtick; i++)
        if (strchr(":(<[", name.ptr[i]))
            return 0;
    return backtick + 1;
}

/* Keeps the words by which a demangler says what kind of symbol follows. */
static void keep_description(scanner *scan)
{
    static const char *const descriptions[] = {
        "non-virtual thunk to ",
        "virtual thunk to ",
        "covariant return thunk to ",
        "transaction clone for ",
        "non-transaction clone for ",
        "TLS init function for ",
        "TLS wrapper function for ",
        "thread-local initialization routine for ",
        "thread-local wrapper routine for ",
        "invocation function for block in ",
        "guard variable for ",
        "vtable for ",
        "construction vtable for ",
        "VTT for ",
        "typeinfo for ",
        "typeinfo name for ",
    };
    for (size_t i = 0; i < HL_COUNT(descriptions); i++)
        if (peek(scan, 0) == descriptions[i][0] && keep_text(scan, descriptions[i]))
            return;
}

/* On failure, `out` holds part of an attempt. */
static bool add_short_form(hl_str name, hl_buf *out)
{
    scanner scan = {.rest = name, .out = out};
    keep(&scan, module_len(name));
    keep_description(&scan);
    scan.word_start = out->len;
    while (scan.rest.len)
        if (!scan_piece(&scan))
            return false;
    if (word_so_far(&scan).len == 0 || scan.awaits_pointer)
        return false;
    return !scan.dropped_words || (scan.is_function && scan.saw_cxx);
}

static bool has_bracket(hl_str name)
{
    return hl_str_find_byte(name, '(') != HL_NOWHERE || hl_str_find_byte(name, '<') != HL_NOWHERE ||
           hl_str_find_byte(name, '[') != HL_NOWHERE;
}

/* Cuts `name` off before its "::h<hash>", if it has one. A suffix after the hash, such as "@plt",
 * is returned. */
static hl_str drop_rust_hash(hl_str *name)
{
    size_t colon = hl_str_find_last_byte(*name, ':');
    if (colon == HL_NOWHERE || name->len - colon <= HL_RUST_HASH_BYTES)
        return HL_S("");
    size_t end = colon + 1 + HL_RUST_HASH_BYTES;
    hl_str path = hl_str_slice(*name, 0, end), suffix = hl_str_from(*name, end);

    size_t segment_len = strlen("::") + HL_RUST_HASH_BYTES;
    while (path.len > segment_len && hl_rust_ends_in_hash(path) &&
           hl_str_starts(hl_str_from(path, path.len - segment_len), HL_S("::")))
        path.len -= segment_len;
    if (path.len == end || (suffix.len && !is_symbol_suffix(suffix)))
        return HL_S("");
    *name = path;
    return suffix;
}

/* The length of the "_[k]" with which folded stacks mark a kind of frame, or 0. */
static size_t frame_mark_len(hl_str name)
{
    size_t len = strlen("_[k]");
    bool marked = name.len > len && hl_str_ends(name, HL_S("]")) &&
                  hl_str_starts(hl_str_from(name, name.len - len), HL_S("_["));
    return marked ? len : 0;
}

void hl_shorten(hl_str name, bool in_go, hl_buf *out)
{
    hl_str mark = hl_str_from(name, name.len - frame_mark_len(name));
    name.len -= mark.len;
    name = hl_without_clone_suffixes(name, in_go);
    hl_str suffix = drop_rust_hash(&name);

    size_t start = out->len;
    if (!has_bracket(name) || !add_short_form(name, out)) {
        out->len = start;
        hl_buf_add(out, name);
    }
    hl_buf_add(out, suffix);
    hl_buf_add(out, mark);
}
