#include "read/xml.h"

#include <expat.h>
#include <inttypes.h>

#include "read/damage.h"

typedef struct {
    XML_Parser parser;
    const hl_xml_steps *steps;
    void *reader;
    uint64_t lines_before; /* The declaration. */
    hl_buf text;           /* Since the last tag. */
    bool is_leaf;          /* That tag was a start. */
    uint64_t bytes;        /* That Expat has been given. */
    bool is_at_end;
} stream;

hl_str hl_xml_attribute(const hl_xml_element *element, const char *name)
{
    for (const char **at = element->attributes; *at; at += 2)
        if (strcmp(*at, name) == 0)
            return hl_str_of(at[1]);
    return HL_S("");
}

static size_t start_of_document(hl_str head)
{
    size_t start = hl_str_find(head, HL_S("<?xml "));
    return start == HL_NOWHERE ? 0 : start;
}

bool hl_xml_has_root(hl_str head, const char *name)
{
    hl_str rest = hl_str_trim_start(hl_str_from(head, start_of_document(head)));
    while (hl_str_starts(rest, HL_S("<?")) || hl_str_starts(rest, HL_S("<!--"))) {
        hl_str closer = rest.ptr[1] == '?' ? HL_S("?>") : HL_S("-->");
        size_t end = hl_str_find(rest, closer);
        if (end == HL_NOWHERE)
            return false;
        rest = hl_str_trim_start(hl_str_from(rest, end + closer.len));
    }
    return hl_str_take(&rest, HL_S("<")) && hl_str_take(&rest, hl_str_of(name)) && rest.len &&
           (hl_is_blank(rest.ptr[0]) || rest.ptr[0] == '>');
}

static uint64_t line_of(const stream *work)
{
    return work->lines_before + XML_GetCurrentLineNumber(work->parser);
}

static void on_start(void *context, const char *name, const char **attributes)
{
    stream *work = context;
    work->text.len = 0;
    work->is_leaf = true;
    work->steps->start(work->reader, &(hl_xml_element){hl_str_of(name), line_of(work), attributes});
}

static void on_end(void *context, const char *name)
{
    stream *work = context;
    hl_str text = work->is_leaf ? hl_str_trim(hl_buf_str(&work->text)) : HL_S("");
    work->is_leaf = false;
    work->steps->end(work->reader, &(hl_xml_element){hl_str_of(name), line_of(work), .text = text});
}

static void on_text(void *context, const char *text, int length)
{
    stream *work = context;
    if (work->is_leaf && work->text.len < HL_RECORD_LIMIT)
        hl_buf_add(&work->text, (hl_str){text, (size_t)length});
}

/* A fault in the XML ends it too, and stays with the parser. */
static bool feed(stream *work, hl_source *source, const hl_observer *observer, hl_error *err)
{
    enum { PIECE = 1 << 18 };
    for (bool is_sound = true; is_sound && !work->is_at_end;) {
        char *room = XML_GetBuffer(work->parser, PIECE);
        size_t got;
        if (!room)
            return hl_fail(err, HL_ERR_INPUT, "line %" PRIu64 " has a tag too long to hold",
                           line_of(work));
        if (!hl_source_read(source, room, PIECE, &got, err))
            return false;
        work->bytes += got;
        work->is_at_end = got == 0;
        is_sound = XML_ParseBuffer(work->parser, (int)got, work->is_at_end) == XML_STATUS_OK;
        hl_progress(observer, hl_source_name(source), hl_source_position(source),
                    hl_source_size(source));
    }
    return true;
}

static bool report_fault(const stream *work, hl_source *source, const hl_read_request *request,
                         hl_error *err)
{
    const char *name = hl_source_name(source);
    enum XML_Error fault = XML_GetErrorCode(work->parser);
    if (fault == XML_ERROR_NO_ELEMENTS || fault == XML_ERROR_UNCLOSED_TOKEN ||
        fault == XML_ERROR_PARTIAL_CHAR || fault == XML_ERROR_UNCLOSED_CDATA_SECTION) {
        hl_notify(request->observer, HL_NOTICE_DAMAGE,
                  "%s: the XML is cut off; its whole records were read", name);
        return true;
    }
    uint64_t place = (uint64_t)HL_MAX(XML_GetCurrentByteIndex(work->parser), 0);
    uint64_t rest;
    if (!hl_source_skip_rest(source, &rest, err))
        return false;
    if (!hl_damage_check_rest(place, work->bytes + rest - place, work->steps->format, request, err))
        return hl_fail_within(err, "line %" PRIu64 ": %s", line_of(work), XML_ErrorString(fault));
    hl_notify(request->observer, HL_NOTICE_DAMAGE,
              "%s: line %" PRIu64 ": %s; the results cover what came before", name, line_of(work),
              XML_ErrorString(fault));
    return true;
}

bool hl_xml_read(hl_source *source, const hl_xml_steps *steps, void *reader,
                 const hl_read_request *request, hl_capture *out, hl_error *err)
{
    /* The source has made it UTF-8, whatever the declaration says. */
    stream work = {XML_ParserCreate("UTF-8"), steps, reader};
    if (!work.parser)
        hl_mem_exhausted();
    XML_SetUserData(work.parser, &work);
    XML_SetElementHandler(work.parser, on_start, on_end);
    XML_SetCharacterDataHandler(work.parser, on_text);
    hl_str head = hl_source_peeked(source);
    size_t before = start_of_document(head);
    for (size_t i = 0; i < before; i++)
        work.lines_before += head.ptr[i] == '\n';
    bool ok = hl_source_read(source, hl_buf_reserve(&work.text, before), before, &before, err) &&
              feed(&work, source, request->observer, err);
    if (ok && XML_GetErrorCode(work.parser) != XML_ERROR_NONE) {
        ok = report_fault(&work, source, request, err);
        out->damaged++;
    }
    XML_ParserFree(work.parser);
    hl_buf_free(&work.text);
    return ok;
}
