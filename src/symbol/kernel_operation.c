#include "symbol/kernel_operation.h"

#include "symbol/brackets.h"
#include "symbol/shorten.h"

/* Deeply nested templates, such as CUTLASS's, name dozens of parts. The outermost say enough. */
enum { MOST_OPERATIONS = 3 };

/* Whether it names an element type, a container or a tuning parameter. */
static bool describes_data(hl_str word)
{
    const char *elements = "bool char uchar short ushort int uint long ulong longlong float double "
                           "half Half BFloat _Float bf fp f complex";
    const char *others = "array tuple pair vector type C dim Tensor Swizzle integral_constant Sm";
    const char *endings =
        "_t Type Array Metadata Params Policy Traits traits Config Shape Layout Major Iterator "
        "iterator Calculator Accessor Info Cast Batched _ptr State policy_hub policy bfloat _half";
    while (word.len && hl_is_digit(word.ptr[word.len - 1]))
        word.len--;
    return hl_str_is_in(word, elements) || hl_str_is_in(word, others) ||
           hl_str_ends_in(word, endings) || hl_str_starts_in(word, "Float __nv_fp");
}

/* Whether it is a keyword, or an adapter whose own template arguments name the operation. */
static bool says_nothing(hl_str word)
{
    const char *keywords = "void const signed unsigned true false operator decltype unnamed";
    const char *adapters = "gpu_kernel_impl gpu_kernel_impl_nocast AUnaryFunctor BUnaryFunctor "
                           "BinaryFunctor ReduceOp func_wrapper_t";
    return hl_is_digit(word.ptr[0]) || hl_str_is_in(word, keywords) || hl_str_is_in(word, adapters);
}

static hl_str take_word(hl_str *text)
{
    hl_str word = hl_str_slice(*text, 0, hl_identifier_len(*text));
    *text = hl_str_from(*text, word.len);
    return word;
}

/* Takes the next name of an operation from template arguments, or returns an empty one. A lambda
 * goes by the function that holds it. */
static hl_str take_operation(hl_str *text)
{
    while (text->len) {
        char first = text->ptr[0];
        if (!hl_is_identifier_byte(first)) {
            bool opens = first == '(' || first == '{' || first == '[';
            *text = hl_str_from(*text, opens ? hl_bracket_group_len(*text) : 1);
            continue;
        }
        hl_str word = take_word(text);
        if (says_nothing(word) || hl_str_starts(*text, HL_S("::")))
            continue;
        if (!describes_data(word) && !hl_str_starts(hl_str_trim(*text), HL_S("*")))
            return word;
        if (hl_str_starts(*text, HL_S("<")))
            *text = hl_str_from(*text, hl_bracket_group_len(*text));
    }
    return HL_S("");
}

/* The template arguments, in the full `name`, of the function whose short form ends in "<>". */
static hl_str arguments_of(hl_str name, hl_str short_form)
{
    if (!hl_str_take_end(&short_form, HL_S("<>")))
        return HL_S("");
    size_t start = short_form.len;
    while (start && hl_is_identifier_byte(short_form.ptr[start - 1]))
        start--;
    hl_str function = hl_str_from(short_form, start);
    while (name.len) {
        bool found = hl_str_eq(take_word(&name), function);
        size_t len = hl_str_starts(name, HL_S("<")) ? hl_bracket_group_len(name) : 1;
        if (found && len > 1)
            return hl_str_slice(name, 0, len);
        name = hl_str_from(name, HL_MIN(len, name.len));
    }
    return HL_S("");
}

void hl_shorten_kernel(hl_str name, hl_buf *out)
{
    size_t start = out->len;
    hl_shorten(name, false, out);
    hl_str arguments = arguments_of(name, hl_str_from(hl_buf_str(out), start));
    hl_str found[MOST_OPERATIONS];
    size_t count = 0;
    for (hl_str word; count < MOST_OPERATIONS && (word = take_operation(&arguments)).len;) {
        bool is_new = true;
        for (size_t i = 0; i < count; i++)
            is_new &= !hl_str_eq(word, found[i]);
        if (!is_new)
            continue;
        out->len -= strlen(">");
        hl_buf_add_text(out, count ? ", " : "");
        hl_buf_add(out, found[count++] = word);
        hl_buf_add_byte(out, '>');
    }
}
