/* rust_v0.c: the grammar of Rust's v0 mangling, with a function for each rule that prints as it
 * reads. Crate hashes and the types of constants are left out, as in Rust's own backtraces.
 * See https://doc.rust-lang.org/rustc/symbol-mangling/v0.html */
#include "symbol/mangling.h"
#include "symbol/rust_v0_tokens.h"

/* The limit on output is not enough, since a back-reference may lead to much that prints nothing.
 */
enum { MAX_BYTES_READ = 8 * HL_DEMANGLED_MAX_BYTES };

/* The grammar is recursive. Every cycle in it passes through descend(), which bounds the depth. */
/* NOLINTBEGIN(misc-no-recursion) */

typedef void rule_fn(hl_v0 *v0);

static void type(hl_v0 *v0);
static void type_path(hl_v0 *v0);
static void value_path(hl_v0 *v0);
static void constant(hl_v0 *v0);
static void constant_argument(hl_v0 *v0);

/* If this succeeds, the caller lowers `depth` again when it is done. */
static bool descend(hl_v0 *v0)
{
    v0->failed |= v0->depth == HL_RUST_MAX_DEPTH;
    if (v0->failed)
        return false;
    v0->depth++;
    return true;
}

/* Items up to an 'E'. Returns their number. */
static size_t list(hl_v0 *v0, rule_fn *item, const char *separator)
{
    size_t count = 0;
    while (!v0->failed && !hl_v0_take(v0, 'E')) {
        if (count++)
            hl_v0_print(v0, separator);
        item(v0);
    }
    return count;
}

static void enclosed_list(hl_v0 *v0, const char *open, rule_fn *item, const char *close)
{
    hl_v0_print(v0, open);
    list(v0, item, ", ");
    hl_v0_print(v0, close);
}

static void tuple(hl_v0 *v0, rule_fn *item)
{
    hl_v0_print(v0, "(");
    hl_v0_print(v0, list(v0, item, ", ") == 1 ? ",)" : ")");
}

static void unprinted(hl_v0 *v0, rule_fn *rule)
{
    bool was_muted = v0->muted;
    v0->muted = true;
    rule(v0);
    v0->muted = was_muted;
}

/* Moves to the target of the back-reference whose 'B' was just taken, if there is any need to. */
static bool jump_back(hl_v0 *v0, size_t *resume_at)
{
    size_t tag_at = v0->at - 1;
    uint64_t target = hl_v0_base62(v0);
    v0->failed |= target >= tag_at;
    if (v0->failed || v0->muted)
        return false;
    *resume_at = v0->at;
    v0->at = target;
    return true;
}

static void back_reference(hl_v0 *v0, rule_fn *rule)
{
    size_t resume_at;
    if (jump_back(v0, &resume_at)) {
        rule(v0);
        v0->at = resume_at;
    }
}

static uint64_t disambiguator(hl_v0 *v0)
{
    return hl_v0_optional_base62(v0, 's');
}

static void identifier(hl_v0 *v0)
{
    hl_v0_print_identifier(v0, hl_v0_take_identifier(v0));
}

/* Lifetimes */

/* Index 0 is an erased lifetime, and 1 the one bound last. The first bound is named 'a. */
static void print_lifetime(hl_v0 *v0, uint64_t index)
{
    if (v0->muted)
        return;
    v0->failed |= index > v0->lifetimes;
    uint64_t rank = v0->lifetimes - index;
    if (index == 0) {
        hl_v0_print(v0, "'_");
    } else if (rank < 26) {
        hl_v0_print(v0, "'");
        hl_v0_print_byte(v0, (char)('a' + rank));
    } else {
        hl_v0_print(v0, "'_");
        hl_v0_print_number(v0, rank);
    }
}

/* An optional binder, and then the rule that it covers. */
static void with_binder(hl_v0 *v0, rule_fn *rule)
{
    uint64_t outer = v0->lifetimes;
    uint64_t count = hl_v0_optional_base62(v0, 'G');
    for (uint64_t i = 0; i < count && !v0->failed && !v0->muted; i++) {
        hl_v0_print(v0, i ? ", " : "for<");
        v0->lifetimes++;
        print_lifetime(v0, 1);
    }
    if (count)
        hl_v0_print(v0, "> ");
    rule(v0);
    v0->lifetimes = outer;
}

/* Paths */

static void generic_argument(hl_v0 *v0)
{
    if (hl_v0_take(v0, 'L'))
        print_lifetime(v0, hl_v0_base62(v0));
    else if (hl_v0_take(v0, 'K'))
        constant_argument(v0);
    else
        type(v0);
}

/* What the compiler made up, such as {closure#0} or {shim:vtable#0}. */
static void print_special_segment(hl_v0 *v0, char space, hl_v0_identifier name, uint64_t number)
{
    hl_v0_print(v0, "::{");
    if (space == 'C' || space == 'S')
        hl_v0_print(v0, space == 'C' ? "closure" : "shim");
    else
        hl_v0_print_byte(v0, space);
    if (name.text.len)
        hl_v0_print(v0, ":");
    hl_v0_print_identifier(v0, name);
    hl_v0_print(v0, "#");
    hl_v0_print_number(v0, number);
    hl_v0_print(v0, "}");
}

static void nested_path(hl_v0 *v0, rule_fn *parent)
{
    char space = hl_v0_next(v0);
    v0->failed |= !hl_is_alpha(space);
    parent(v0);
    uint64_t number = disambiguator(v0);
    hl_v0_identifier name = hl_v0_take_identifier(v0);
    if (space <= 'Z') {
        print_special_segment(v0, space, name, number);
    } else if (name.text.len) {
        hl_v0_print(v0, "::");
        hl_v0_print_identifier(v0, name);
    }
}

/* <Type> or <Type as Trait> */
static void qualified_type(hl_v0 *v0, bool has_trait)
{
    hl_v0_print(v0, "<");
    type(v0);
    if (has_trait) {
        hl_v0_print(v0, " as ");
        type_path(v0);
    }
    hl_v0_print(v0, ">");
}

/* `self` is type_path or value_path, which differ in how they open generic arguments. */
static void path(hl_v0 *v0, rule_fn *self, const char *open_arguments)
{
    if (!descend(v0))
        return;
    char tag = hl_v0_next(v0);
    switch (tag) {
    case 'C':
        disambiguator(v0);
        identifier(v0);
        break;
    case 'N':
        nested_path(v0, self);
        break;
    case 'M':
    case 'X':
        /* First comes the module that holds the impl. */
        disambiguator(v0);
        unprinted(v0, type_path);
        qualified_type(v0, tag == 'X');
        break;
    case 'Y':
        qualified_type(v0, true);
        break;
    case 'I':
        self(v0);
        enclosed_list(v0, open_arguments, generic_argument, ">");
        break;
    case 'B':
        back_reference(v0, self);
        break;
    default:
        v0->failed = true;
    }
    v0->depth--;
}

static void type_path(hl_v0 *v0)
{
    path(v0, type_path, "<");
}

static void value_path(hl_v0 *v0)
{
    path(v0, value_path, "::<");
}

/* Types */

static void reference_type(hl_v0 *v0, bool is_mutable)
{
    hl_v0_print(v0, "&");
    uint64_t lifetime = hl_v0_take(v0, 'L') ? hl_v0_base62(v0) : 0;
    if (lifetime) {
        print_lifetime(v0, lifetime);
        hl_v0_print(v0, " ");
    }
    if (is_mutable)
        hl_v0_print(v0, "mut ");
    type(v0);
}

static void array_type(hl_v0 *v0, bool has_length)
{
    hl_v0_print(v0, "[");
    type(v0);
    if (has_length) {
        hl_v0_print(v0, "; ");
        constant(v0);
    }
    hl_v0_print(v0, "]");
}

static void abi(hl_v0 *v0)
{
    hl_v0_identifier name =
        hl_v0_take(v0, 'C') ? (hl_v0_identifier){.text = HL_S("C")} : hl_v0_take_identifier(v0);
    v0->failed |= name.is_punycode || name.text.len == 0;
    hl_v0_print(v0, "extern \"");
    for (size_t i = 0; i < name.text.len; i++)
        hl_v0_print_byte(v0, (char)(name.text.ptr[i] == '_' ? '-' : name.text.ptr[i]));
    hl_v0_print(v0, "\" ");
}

static void signature(hl_v0 *v0)
{
    if (hl_v0_take(v0, 'U'))
        hl_v0_print(v0, "unsafe ");
    if (hl_v0_take(v0, 'K'))
        abi(v0);
    enclosed_list(v0, "fn(", type, ")");
    if (!hl_v0_take(v0, 'u')) {
        hl_v0_print(v0, " -> ");
        type(v0);
    }
}

/* A trait's path, less the '>' after its generic arguments. Says whether it has any. */
static bool open_trait_path(hl_v0 *v0)
{
    if (!descend(v0))
        return false;
    bool open = false;
    size_t resume_at;
    if (hl_v0_take(v0, 'I')) {
        type_path(v0);
        enclosed_list(v0, "<", generic_argument, "");
        open = true;
    } else if (!hl_v0_take(v0, 'B')) {
        type_path(v0);
    } else if (jump_back(v0, &resume_at)) {
        open = open_trait_path(v0);
        v0->at = resume_at;
    }
    v0->depth--;
    return open;
}

/* Associated items share the brackets of the generic arguments: Fn<(u8,), Output = u8>. */
static void dyn_trait(hl_v0 *v0)
{
    bool open = open_trait_path(v0);
    for (; hl_v0_take(v0, 'p'); open = true) {
        hl_v0_print(v0, open ? ", " : "<");
        identifier(v0);
        hl_v0_print(v0, " = ");
        if (hl_v0_take(v0, 'K'))
            constant_argument(v0);
        else
            type(v0);
    }
    if (open)
        hl_v0_print(v0, ">");
}

static void dyn_traits(hl_v0 *v0)
{
    list(v0, dyn_trait, " + ");
}

static void dyn_type(hl_v0 *v0)
{
    hl_v0_print(v0, "dyn ");
    with_binder(v0, dyn_traits);
    v0->failed |= !hl_v0_take(v0, 'L');
    uint64_t lifetime = hl_v0_base62(v0);
    if (lifetime) {
        hl_v0_print(v0, " + ");
        print_lifetime(v0, lifetime);
    }
}

static void pattern(hl_v0 *v0)
{
    if (!descend(v0))
        return;
    if (hl_v0_take(v0, 'R')) {
        constant_argument(v0);
        hl_v0_print(v0, "..=");
        constant_argument(v0);
    } else if (hl_v0_take(v0, 'N')) {
        hl_v0_print(v0, "!null");
    } else if (!hl_v0_take(v0, 'O') || list(v0, pattern, " | ") == 0) {
        v0->failed = true;
    }
    v0->depth--;
}

static void compound_type(hl_v0 *v0, char tag)
{
    switch (tag) {
    case 'R':
    case 'Q':
        reference_type(v0, tag == 'Q');
        break;
    case 'P':
    case 'O':
        hl_v0_print(v0, tag == 'P' ? "*const " : "*mut ");
        type(v0);
        break;
    case 'A':
    case 'S':
        array_type(v0, tag == 'A');
        break;
    case 'T':
        tuple(v0, type);
        break;
    case 'F':
        with_binder(v0, signature);
        break;
    case 'D':
        dyn_type(v0);
        break;
    case 'W':
        type(v0);
        hl_v0_print(v0, " is ");
        pattern(v0);
        break;
    case 'B':
        back_reference(v0, type);
        break;
    default:
        /* The tag belongs to a path. */
        v0->at--;
        type_path(v0);
    }
}

static void type(hl_v0 *v0)
{
    static const char *const basic[UINT8_MAX + 1] = {
        ['a'] = "i8",    ['s'] = "i16",   ['l'] = "i32", ['x'] = "i64", ['n'] = "i128",
        ['i'] = "isize", ['h'] = "u8",    ['t'] = "u16", ['m'] = "u32", ['y'] = "u64",
        ['o'] = "u128",  ['j'] = "usize", ['f'] = "f32", ['d'] = "f64", ['b'] = "bool",
        ['c'] = "char",  ['e'] = "str",   ['u'] = "()",  ['z'] = "!",   ['p'] = "_",
        ['v'] = "...",
    };
    if (hl_v0_take(v0, 'w'))
        hl_v0_print(v0, "#[splat] ");
    char tag = hl_v0_next(v0);
    if (basic[(uint8_t)tag]) {
        hl_v0_print(v0, basic[(uint8_t)tag]);
    } else if (descend(v0)) {
        compound_type(v0, tag);
        v0->depth--;
    }
}

/* Constants */

static void named_field(hl_v0 *v0)
{
    disambiguator(v0);
    identifier(v0);
    hl_v0_print(v0, ": ");
    constant(v0);
}

static void variant(hl_v0 *v0)
{
    value_path(v0);
    if (hl_v0_take(v0, 'T'))
        enclosed_list(v0, "(", constant, ")");
    else if (hl_v0_take(v0, 'S'))
        enclosed_list(v0, " { ", named_field, " }");
    else
        v0->failed |= !hl_v0_take(v0, 'U');
}

/* False, with nothing taken, if the constant that `tag` opens is no literal. */
static bool literal(hl_v0 *v0, char tag)
{
    if (tag == 'p') {
        hl_v0_print(v0, "_");
    } else if (tag == 'b') {
        hl_v0_boolean(v0);
    } else if (tag == 'c') {
        hl_v0_character(v0);
    } else if (tag == 'R' && hl_v0_take(v0, 'e')) {
        hl_v0_string(v0);
    } else if (hl_is_one_of(tag, "aslxnihtmyoj")) {
        if (strchr("aslxni", tag) && hl_v0_take(v0, 'n'))
            hl_v0_print(v0, "-");
        hl_v0_integer(v0);
    } else {
        return false;
    }
    return true;
}

static void expression(hl_v0 *v0, char tag)
{
    if (tag == 'e') {
        hl_v0_print(v0, "*");
        hl_v0_string(v0);
    } else if (tag == 'R' || tag == 'Q') {
        hl_v0_print(v0, tag == 'R' ? "&" : "&mut ");
        constant(v0);
    } else if (tag == 'A') {
        enclosed_list(v0, "[", constant, "]");
    } else if (tag == 'T') {
        tuple(v0, constant);
    } else if (tag == 'V') {
        variant(v0);
    } else {
        v0->failed = true;
    }
}

/* `self` is constant or constant_argument, which differ in what they put around an expression. */
static void any_constant(hl_v0 *v0, rule_fn *self, const char *open, const char *close)
{
    if (!descend(v0))
        return;
    char tag = hl_v0_next(v0);
    if (tag == 'B') {
        back_reference(v0, self);
    } else if (!literal(v0, tag)) {
        hl_v0_print(v0, open);
        expression(v0, tag);
        hl_v0_print(v0, close);
    }
    v0->depth--;
}

static void constant(hl_v0 *v0)
{
    any_constant(v0, constant, "", "");
}

static void constant_argument(hl_v0 *v0)
{
    any_constant(v0, constant_argument, "{", "}");
}

/* NOLINTEND(misc-no-recursion) */

bool hl_rust_v0_decode(hl_str *rest, hl_buf *out)
{
    size_t start = out->len;
    hl_v0 v0 = {
        .symbol = *rest,
        .out = out,
        .out_limit = start + HL_DEMANGLED_MAX_BYTES,
        .fuel = MAX_BYTES_READ,
    };
    value_path(&v0);
    /* The crate that instantiated a generic function may follow. */
    if (hl_is_alpha(hl_v0_peek(&v0)))
        unprinted(&v0, type_path);
    *rest = hl_str_from(*rest, v0.at);
    return !v0.failed && out->len > start && out->len <= v0.out_limit;
}
