#include "read/stacks/jit/logs.h"

#include "read/stacks/jit/jvm_log.h"
#include "read/stacks/script_names.h"

void hl_jit_logs_free(hl_jit_logs *logs)
{
    for (size_t i = 0; i < logs->all.len; i++)
        hl_buf_free(&logs->all.at[i].unread);
    for (size_t i = 0; i < logs->early.len; i++)
        hl_buf_free(&logs->early.at[i]);
    free(logs->all.at);
    free(logs->early.at);
    hl_map_free(&logs->ids);
    hl_map_free(&logs->writers);
    hl_map_free(&logs->early_ids);
    hl_jit_table_free(&logs->table);
    hl_v8_scripts_free(&logs->scripts);
}

/* `bytes` are the next of the log that `piece` is of. */
static void read_bytes(hl_jit_table *table, hl_jit_log *log, const hl_jit_piece *piece,
                       hl_str bytes)
{
    hl_buf *unread = &log->unread;
    log->received += bytes.len;
    hl_buf_add(unread, bytes);
    size_t used = piece->runtime == HL_JIT_OF_V8
                      ? hl_v8_log_read(table, piece->pid, hl_buf_str(unread), &log->v8)
                      : hl_jvm_log_read(table, piece->pid, hl_buf_str(unread));
    unread->len -= used;
    if (!unread->len)
        hl_buf_free(unread);
    else if (used)
        memmove(unread->ptr, unread->ptr + used, unread->len);
}

void hl_jit_logs_add(hl_jit_logs *logs, hl_str body)
{
    hl_jit_piece piece;
    if (body.len < sizeof piece)
        return;
    memcpy(&piece, body.ptr, sizeof piece);
    if (!piece.size || piece.size > body.len - sizeof piece || (uint64_t)piece.opened_ns >> 62)
        return;
    hl_str bytes = {body.ptr + sizeof piece, piece.size};
    uint32_t id = hl_map_intern(&logs->ids, (uint64_t)piece.opened_ns,
                                hl_pair(piece.pid, piece.number), logs->all.len);
    if (id == logs->all.len) {
        HL_PUSH(logs->all, (hl_jit_log){.v8 = {piece.opened_ns, HL_NONE}});
        hl_map_intern(&logs->writers, piece.pid, piece.runtime, 0);
    }
    hl_jit_log *log = &logs->all.at[id];
    if (piece.offset != log->received) {
        hl_map_intern(&logs->early_ids, piece.offset, id, logs->early.len);
        HL_PUSH(logs->early, (hl_buf){0});
        hl_buf_add(&HL_LAST(logs->early), bytes);
        return;
    }
    read_bytes(&logs->table, log, &piece, bytes);
    for (uint32_t next; (next = hl_map_get(&logs->early_ids, log->received, id)) != HL_NONE;) {
        read_bytes(&logs->table, log, &piece, hl_buf_str(&logs->early.at[next]));
        hl_buf_free(&logs->early.at[next]);
    }
}

static void reverse(hl_frame *frames, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        hl_frame frame = frames[i];
        frames[i] = frames[count - 1 - i];
        frames[count - 1 - i] = frame;
    }
}

void hl_jit_add_frames(hl_jit_logs *logs, uint64_t place, hl_profile *profile,
                       hl_jit_frames *frames)
{
    const hl_jit_table *table = &logs->table;
    const hl_jit_code *code = &table->codes.at[place >> 32];
    uint32_t offset = (uint32_t)place;
    uint32_t later = code->kind == HL_JIT_UNKNOWN
                         ? hl_jit_code_at(table, code->pid, code->start, code->time_ns)
                         : HL_NONE;
    if (later != HL_NONE) {
        offset = (uint32_t)(code->start - table->codes.at[later].start);
        code = &table->codes.at[later];
    }
    size_t first = frames->len;
    if (code->kind == HL_JIT_V8_FUNCTION || code->kind == HL_JIT_V8_BYTECODES) {
        hl_v8_add_frames(table, code, offset, &logs->scripts, profile, frames);
    } else if (code->kind == HL_JIT_JVM_COMPILED || code->kind == HL_JIT_JVM_BYTECODES) {
        hl_jvm_add_frames(table, code, offset, profile, frames);
    } else {
        bool is_known = code->kind != HL_JIT_UNKNOWN;
        hl_str name =
            is_known ? hl_strings_get(&table->strings, table->functions.at[code->function].name)
                     : HL_S("[generated code]");
        hl_frame frame = {hl_profile_string(profile, name),
                          hl_profile_string(profile, HL_S("[JIT]")),
                          .flags = HL_FRAME_JIT | (is_known ? 0U : HL_FRAME_UNKNOWN)};
        HL_PUSH(*frames, frame);
    }
    reverse(frames->at + first, frames->len - first);
}

/* Only a script is its own module. */
static bool is_of_script(const hl_frame *frame)
{
    return frame->module == frame->file;
}

void hl_jit_intern_frames(const hl_jit_frames *frames, hl_profile *profile, uint32_t *ids)
{
    HL_AUTOFREE hl_jit_frames scripts = {0};
    for (size_t i = 0; i < frames->len; i++) {
        if (is_of_script(&frames->at[i]))
            HL_PUSH(scripts, frames->at[i]);
        else
            ids[i] = hl_profile_frame(profile, frames->at[i]);
    }
    hl_name_script_frames(profile, scripts.at, scripts.len, true);
    for (size_t i = 0, next = 0; next < scripts.len; i++)
        if (is_of_script(&frames->at[i]))
            ids[i] = hl_profile_frame(profile, scripts.at[next++]);
}
