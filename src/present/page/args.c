#include "present/page/args.h"

#include "write/html/html.h"

/* Objects that lie deeper are shown as text. */
enum { MOST_DEPTH = 4 };
#define LARGEST_WHOLE (INT64_C(1) << 51)

/* For a JSON array that is kept without its brackets. */
static hl_json_writer continuing(hl_buf *items)
{
    return (hl_json_writer){items, .comma_due = items->len > 0};
}

static void add_value(hl_arg_packer *packer, const hl_arg *arg)
{
    uint32_t key = hl_strings_intern(&packer->keys, hl_buf_str(&packer->path));
    hl_json_writer json = continuing(&packer->keys_met);
    hl_json_put_count(&json, NULL, key);
    while (packer->values.len <= key)
        HL_PUSH(packer->values, (hl_arg_values){0});
    hl_arg_values *values = &packer->values.at[key];
    json = continuing(&values->json);
    if (arg->kind == HL_ARG_INT && arg->integer > -LARGEST_WHOLE && arg->integer < LARGEST_WHOLE) {
        hl_json_put_int(&json, NULL, arg->integer - values->last);
        values->last = arg->integer;
        return;
    }
    packer->text.len = 0;
    hl_arg_describe(arg, &packer->text);
    hl_json_put_text(&json, NULL, hl_buf_str(&packer->text));
}

/* An object's members become paths, as in "client.port". */
static void add_flattened(hl_arg_packer *packer, hl_arg arg)
{
    struct {
        hl_args rest;
        size_t path_length;
    } open[MOST_DEPTH];
    size_t depth = 0;
    packer->path.len = 0;
    do {
        hl_buf_add(&packer->path, arg.key);
        if (arg.kind == HL_ARG_OBJECT && hl_arg_has_entries(&arg) && depth < MOST_DEPTH) {
            hl_buf_add_byte(&packer->path, '.');
            open[depth].rest = arg.inside;
            open[depth++].path_length = packer->path.len;
        } else {
            add_value(packer, &arg);
        }
        while (depth && !hl_args_next(&open[depth - 1].rest, &arg))
            depth--;
        packer->path.len = depth ? open[depth - 1].path_length : 0;
    } while (depth);
}

static void add_list(hl_pack *pack, hl_str items)
{
    hl_pack_open(pack, NULL, '[');
    hl_buf_add(&pack->text, items);
    hl_pack_close(pack, ']');
}

/* A block in which no span has an argument is left out. */
static void write_block(hl_arg_packer *packer)
{
    if (packer->values.len) {
        hl_pack pack = {0};
        hl_pack_strings(&pack, "keys", &packer->keys);
        hl_pack_open(&pack, "shapes", '[');
        for (uint32_t id = 0; id < hl_strings_count(&packer->shapes); id++)
            add_list(&pack, hl_strings_get(&packer->shapes, id));
        hl_pack_close(&pack, ']');
        hl_pack_open(&pack, "values", '[');
        for (size_t key = 0; key < packer->values.len; key++) {
            add_list(&pack, hl_buf_str(&packer->values.at[key].json));
            hl_buf_free(&packer->values.at[key].json);
        }
        hl_pack_close(&pack, ']');
        hl_pack_column(&pack, "shape", &packer->shape);
        packer->text.len = 0;
        hl_buf_printf(&packer->text, "args-%zu", packer->blocks);
        hl_html_add(packer->sink, hl_buf_cstr(&packer->text), &pack);
    }
    hl_strings_free(&packer->keys);
    hl_strings_free(&packer->shapes);
    packer->values.len = packer->shape.len = 0;
    packer->blocks++;
}

void hl_arg_packer_add(hl_arg_packer *packer, const hl_span *span)
{
    packer->keys_met.len = 0;
    hl_span_args at = span ? hl_span_args_of(packer->trace, span) : (hl_span_args){0};
    for (hl_arg arg; span && hl_span_args_next(&at, &arg);)
        add_flattened(packer, arg);
    HL_PUSH(packer->shape, hl_strings_intern(&packer->shapes, hl_buf_str(&packer->keys_met)));
    if (packer->shape.len == HL_SPANS_AN_ARGS_BLOCK)
        write_block(packer);
}

void hl_arg_packer_end(hl_arg_packer *packer)
{
    write_block(packer);
    free(packer->values.at);
    free(packer->shape.at);
    hl_buf_free(&packer->path);
    hl_buf_free(&packer->keys_met);
    hl_buf_free(&packer->text);
}
