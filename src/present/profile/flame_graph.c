#include "present/profile/flame_graph.h"

#include "analyze/profile/call_tree.h"
#include "present/profile/palette.h"

/* How much the file holds. Lighter and deeper frames are merged into their caller's grey box. */
enum { MOST_FRAMES = 50000, MOST_DEPTH = 4096 };

static hl_flame_key *tint_branches(const hl_view *view, const hl_call_tree *tree,
                                   const hl_flame_tinting *tinting, hl_arena *arena)
{
    hl_flame_key *tints = HL_ARENA_NEW(arena, hl_flame_key, tree->len);
    uint32_t *stacks = HL_ARENA_NEW(arena, uint32_t, MOST_DEPTH + 1); /* Of the path, by depth. */
    HL_AUTO(hl_buf) note = {0};
    for (size_t i = 0; i < tree->len; i++) {
        uint32_t depth = tree->at[i].depth;
        if (depth)
            stacks[depth] =
                hl_tree_find_child(&view->tree, stacks[depth - 1], tree->at[i].function);
        note.len = 0;
        tints[i].colour = tinting->tint(tinting->context, stacks[depth], &note);
        tints[i].label = hl_str_copy(arena, hl_buf_str(&note)).ptr;
    }
    return tints;
}

/* Renumbers the tree's functions as they are first met, and puts the kinds of their code in
 * `legend`. */
static void list_functions(const hl_view *view, hl_flame *flame, hl_flame_key *legend)
{
    HL_AUTOFREE uint32_t *numbers = HL_NEW(uint32_t, view->functions.len);
    bool present[HL_CODE_KINDS] = {0};
    flame->tree.at[0].function = 0;
    HL_PUSH(flame->functions,
            (hl_flame_function){HL_S("all"), HL_S(""), hl_code_colour(HL_CODE_THREAD, HL_S(""))});
    for (size_t i = 1; i < flame->tree.len; i++) {
        uint32_t id = flame->tree.at[i].function;
        if (!numbers[id]) {
            numbers[id] = (uint32_t)flame->functions.len;
            hl_function function = hl_view_function(view, id);
            hl_code_kind kind = hl_code_kind_of(view, id);
            present[kind] = true;
            HL_PUSH(flame->functions,
                    (hl_flame_function){function.name, hl_function_module_label(function),
                                        hl_code_colour(kind, function.name)});
        }
        flame->tree.at[i].function = numbers[id];
    }
    for (hl_code_kind kind = 0; kind < HL_CODE_KINDS; kind++)
        if (present[kind])
            *legend++ = (hl_flame_key){hl_code_colour(kind, HL_S("")), hl_code_kind_label(kind)};
}

static hl_str counted_noun(const hl_view *view)
{
    if (!hl_str_eq(view->unit, HL_S("count")))
        return view->unit;
    return view->counted ? view->metric : HL_S("samples");
}

static hl_str with_warning(hl_arena *arena, const char *subtitle, const hl_doubts *doubts)
{
    if (!doubts || doubts->list.len == 0)
        return hl_str_of(subtitle);
    const char *place =
        doubts->list.len > 1 ? hl_cstr_printf(arena, " (1 of %zu)", doubts->list.len) : "";
    return hl_str_printf(arena, "%s · Warning%s: %s", subtitle, place,
                         doubts->list.at->doubt.problem.ptr);
}

void hl_draw_flame(const hl_view *view, const hl_flame_options *options, hl_sink *sink)
{
    HL_AUTO(hl_arena) arena = {0};
    hl_call_tree_options from_leaves = {true, HL_NONE, MOST_FRAMES, MOST_DEPTH, .by_name = true};
    hl_flame_key kinds[HL_CODE_KINDS + 1] = {0};
    hl_flame flame = {
        .tree = options->reversed ? hl_call_tree_build(view, &from_leaves)
                                  : hl_call_tree_outline(view, MOST_FRAMES, MOST_DEPTH),
        .total = view->total,
        .style = hl_style_of_unit(view->unit),
        .noun = counted_noun(view),
        .title = hl_str_of(options->title),
        .subtitle = with_warning(&arena, options->subtitle, options->doubts),
        .legend = options->tinting ? options->tinting->legend : kinds,
        .narrow_name = "narrow frames",
        .narrow_note = "zoom in to compare them",
        .narrow_key = "too narrow to draw",
        .icicle = options->icicle,
        .reversed = options->reversed,
        .width = options->width,
    };
    if (options->tinting)
        flame.tints = tint_branches(view, &flame.tree, options->tinting, &arena);
    list_functions(view, &flame, kinds);
    hl_write_flame(&flame, sink);
    free(flame.tree.at);
    free(flame.functions.at);
}
