#include "analyze/profile/instructions.h"

#include "base/sort.h"
#include "symbol/disassemble.h"
#include "symbol/locate.h"

/* A place in a binary that stacks pass through. One of a caller lies inside its call instruction.
 */
typedef struct {
    uint32_t module, offset;
    const hl_frame *frame; /* The function's, if the place is part of it; otherwise null. */
    hl_ranked weights;
} spot;

typedef struct {
    const hl_view *view;
    hl_function_code *out;
    HL_VEC(spot) spots; /* By module and offset. */
    hl_binary *binary;
    hl_disassembler disassembler;
    hl_namer namer;
    hl_places places;
    hl_buf text;
} lister;

HL_DEFINE_SORT(sort_spots, spot, hl_pair(a->module, a->offset) < hl_pair(b->module, b->offset))
HL_DEFINE_SORT(sort_parts, hl_code_part, a->total > b->total)

/* The frames of one place are a function and those inlined into it, which all have the same total.
 */
static void find_spots(lister *work, hl_str function)
{
    const hl_view *view = work->view;
    HL_AUTOFREE hl_ranking ranking = hl_rank(view, &(hl_ranking_options){0});
    HL_AUTO(hl_map) ids = {0};
    for (const hl_ranked *row = ranking.at; row < ranking.at + ranking.len; row++) {
        uint32_t source = view->functions.at[row->function].source;
        if (source == HL_NONE)
            continue;
        const hl_frame *frame = &view->profile->frames.at[source];
        bool is_wanted = hl_str_eq(hl_view_function(view, row->function).source.function, function);
        if (!frame->offset) {
            work->out->unplaced += is_wanted ? row->self : 0;
            continue;
        }
        uint32_t id = HL_INTERN(&ids, frame->module, frame->offset, work->spots,
                                (spot){frame->module, frame->offset});
        spot *place = &work->spots.at[id];
        place->frame = is_wanted ? frame : place->frame;
        place->weights.self += row->self;
        place->weights.samples += row->samples;
        place->weights.total = HL_MAX(place->weights.total, row->total);
    }
    sort_spots(work->spots.at, work->spots.len);
}

static bool open_binary(lister *work, uint32_t module, const char *symfs, hl_error *err)
{
    const hl_profile *profile = work->view->profile;
    hl_binary_query query = {hl_profile_text(profile, module).ptr, .symfs = symfs};
    size_t builds = 0;
    for (size_t i = 0; i < profile->builds.len; i++) {
        hl_str ids = hl_profile_text(profile, profile->builds.at[i].id);
        for (hl_str id; profile->builds.at[i].module == module && hl_str_split(&ids, ',', &id);
             builds++)
            hl_identity_parse_build_id(&query.identity, id);
    }
    if (builds > 1)
        return hl_fail(err, HL_ERR_INPUT,
                       "the samples come from %zu builds of %s; give a profile of only one", builds,
                       query.path);
    if (hl_binaries_unreadable())
        return hl_fail(err, HL_ERR_SYSTEM, "%s", hl_binaries_unreadable());
    hl_file_fate fate;
    hl_binary_close(work->binary);
    work->binary = hl_locate_binary(&query, &fate);
    if (work->binary && !query.identity.build_id_size && !symfs && profile->started_ns &&
        hl_binary_about(work->binary)->status.st_mtime >
            (profile->started_ns + profile->duration_ns) / 1000000000)
        return hl_fail(err, HL_ERR_INPUT,
                       "%s is newer than the profile, which has no build id for it; if it is the "
                       "same build, add --symfs /",
                       query.path);
    return work->binary ||
           hl_fail(err, HL_ERR_INPUT,
                   "%s %s; record again, or give --symfs a folder with the build that was profiled",
                   query.path,
                   fate == HL_FILE_MISSING ? "cannot be read" : "was rebuilt since the recording");
}

static void add_name(lister *work, const char *symbol)
{
    hl_spell_by_role(&work->namer, hl_str_of(symbol), HL_FRAME_SYMBOL, false, &work->text);
}

/* An inlined function is recognised by its first line, since profiles spell names differently.
 * Of a function that is inlined into itself, the innermost copy has the instruction's line. */
static uint32_t line_at(lister *work, uint64_t offset, const hl_frame *frame)
{
    work->places.len = 0;
    hl_binary_describe(work->binary, offset, (hl_detail){true, true}, &work->places);
    hl_str file = hl_profile_text(work->view->profile, frame->file);
    const hl_place *found = NULL;
    HL_EACH (const hl_place, place, work->places) {
        bool is_same =
            found ? place->start_line && place->start_line == found->start_line
                  : !(frame->flags & HL_FRAME_INLINED) || place->start_line == frame->start_line;
        if (is_same && hl_str_eq(hl_str_of(place->file), file))
            found = place;
    }
    return found ? found->line : 0;
}

/* Leaves the text of the instruction at `offset` in `work->text`, and returns its size. What cannot
 * be decoded reaches to the next spot that was sampled, which is sure to start an instruction. */
static size_t decode(lister *work, const hl_symbol_code *symbol, uint64_t offset, const spot *next,
                     const spot *end)
{
    hl_str rest = hl_str_from(symbol->bytes, offset - symbol->offset);
    uint64_t target;
    hl_symbol_code callee;
    work->text.len = 0;
    size_t size = hl_disassemble(&work->disassembler, rest,
                                 offset - symbol->offset + symbol->address, &work->text, &target);
    if (target && hl_binary_offset_of(work->binary, target, &target) &&
        hl_binary_code_at(work->binary, target, &callee) && callee.offset == target) {
        hl_buf_add_text(&work->text, " <");
        add_name(work, callee.name);
        hl_buf_add_text(&work->text, ">");
    }
    if (size)
        return size;
    while (next < end && (next->offset <= offset || !next->weights.self))
        next++;
    size = next < end ? next->offset - offset : rest.len;
    size = work->disassembler.cpu == HL_CPU_ARM64 ? HL_MIN(size, 4) : size;
    hl_buf_printf(&work->text, "(%zu bytes that Capstone cannot decode)", size);
    return size;
}

/* Lists the symbol that holds `first`, and returns the spot after its last. */
static const spot *add_part(lister *work, const hl_symbol_code *symbol, const spot *first)
{
    const spot *end = first;
    uint64_t end_offset = symbol->offset + symbol->bytes.len;
    while (end < work->spots.at + work->spots.len && end->module == first->module &&
           end->offset < end_offset)
        end++;
    work->text.len = 0;
    add_name(work, symbol->name);
    hl_code_part part = {hl_str_copy(&work->out->texts, hl_buf_str(&work->text)),
                         hl_profile_text(work->view->profile, first->module),
                         first->frame->flags & HL_FRAME_INLINED};
    const spot *next = first;
    for (uint64_t offset = symbol->offset; offset < end_offset;) {
        hl_instruction one = {offset - symbol->offset + symbol->address,
                              .line = line_at(work, offset, first->frame)};
        offset += decode(work, symbol, offset, next, end);
        one.text = hl_str_copy(&work->out->texts, hl_buf_str(&work->text));
        for (; next < end && next->offset < offset; next++) {
            if (!next->frame)
                continue;
            one.weights.self += next->weights.self;
            one.weights.samples += next->weights.samples;
            one.weights.total = HL_MIN(one.weights.total + next->weights.total, work->view->total);
        }
        part.total = HL_MIN(part.total + one.weights.total, work->view->total);
        HL_PUSH(part.instructions, one);
    }
    HL_PUSH(work->out->parts, part);
    return end;
}

static bool add_parts(lister *work, const char *symfs, hl_error *err)
{
    uint32_t open_module = HL_NONE;
    for (const spot *next = work->spots.at; next < work->spots.at + work->spots.len;) {
        hl_symbol_code symbol;
        if (next->frame && next->module != open_module &&
            !open_binary(work, open_module = next->module, symfs, err))
            return false;
        if (!next->frame || !hl_binary_code_at(work->binary, next->offset, &symbol)) {
            work->out->unplaced += next->frame ? next->weights.self : 0;
            next++;
            continue;
        }
        if (!hl_disassembler_open(symbol.cpu, &work->disassembler, err))
            return false;
        next = add_part(work, &symbol, next);
        hl_disassembler_close(&work->disassembler);
    }
    sort_parts(work->out->parts.at, work->out->parts.len);
    return true;
}

bool hl_function_code_of(const hl_view *view, hl_str function, const char *symfs,
                         hl_function_code *out, hl_error *err)
{
    *out = (hl_function_code){0};
    lister work = {view, out, .namer = {.in_go = view->has_go}};
    find_spots(&work, function);
    bool ok = add_parts(&work, symfs, err);
    hl_binary_close(work.binary);
    hl_namer_free(&work.namer);
    hl_buf_free(&work.text);
    free(work.places.at);
    free(work.spots.at);
    return ok;
}

void hl_function_code_free(hl_function_code *code)
{
    for (size_t i = 0; i < code->parts.len; i++)
        free(code->parts.at[i].instructions.at);
    free(code->parts.at);
    hl_arena_free(&code->texts);
}
