#include "write/html/html.h"

#include "io/escape.h"
#include "io/gzip.h"

extern const hl_str hl_asset_report_css, hl_asset_report_js;

void hl_html_begin(hl_sink *sink, hl_str title)
{
    hl_buf *out = hl_sink_buf(sink);
    /* The policy makes the browser itself refuse any request. */
    hl_buf_add_text(out,
                    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                    "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:\">\n"
                    "<link rel=\"icon\" href=\"data:,\">\n<title>");
    hl_escape_xml(out, title);
    hl_buf_add_text(out, "</title>\n<style>\n");
    hl_buf_add(out, hl_asset_report_css);
    hl_buf_add_text(out, "</style>\n<body>\n<p id=\"waiting\">This hotlap report needs JavaScript, "
                         "and the whole of its file.</p>\n");
}

void hl_html_end(hl_sink *sink, hl_str notices)
{
    hl_pack pack = {0};
    hl_pack_open(&pack, "lines", '[');
    for (hl_str line; hl_str_split(&notices, '\n', &line);)
        hl_pack_text(&pack, NULL, line);
    hl_pack_close(&pack, ']');
    hl_html_add(sink, "notices", &pack);
    hl_buf *out = hl_sink_buf(sink);
    hl_buf_add_text(out, "<script>\n");
    hl_buf_add(out, hl_asset_report_js);
    hl_buf_add_text(out, "</script>\n</html>\n");
}

static void add_base64(hl_buf *out, hl_str bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char *to = hl_buf_reserve(out, bytes.len / 3 * 4 + 4);
    for (size_t at = 0; at < bytes.len; at += 3) {
        size_t count = HL_MIN(bytes.len - at, 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)(unsigned char)bytes.ptr[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            *to++ = (char)(i <= count ? digits[bits >> (18 - 6 * i) & 63] : '=');
    }
    out->len = (size_t)(to - out->ptr);
}

static void deflate_all(hl_deflater *deflater, hl_str bytes, hl_buf *out)
{
    enum { MOST_AT_ONCE = 1 << 28 };
    for (size_t at = 0; at < bytes.len; at += MOST_AT_ONCE)
        hl_deflate(deflater, hl_str_slice(bytes, at, HL_MIN(at + MOST_AT_ONCE, bytes.len)), false,
                   out);
}

/* Base64 leaves nothing of a capture's text for the HTML parser to see. */
void hl_html_add(hl_sink *sink, const char *name, hl_pack *pack)
{
    HL_AUTO(hl_buf) packed = {0};
    hl_deflater *deflater = hl_deflater_new();
    deflate_all(deflater, HL_S("{"), &packed);
    deflate_all(deflater, hl_buf_str(&pack->text), &packed);
    deflate_all(deflater, HL_S("}\n"), &packed);
    deflate_all(deflater, hl_buf_str(&pack->planes), &packed);
    hl_deflate(deflater, HL_S(""), true, &packed);
    hl_deflater_free(deflater);

    hl_buf *out = hl_sink_buf(sink);
    hl_buf_printf(out, "<script type=\"application/gzip\" id=\"block-%s\">", name);
    add_base64(out, hl_buf_str(&packed));
    hl_buf_add_text(out, "</script>\n");
    hl_sink_drain(sink);
    hl_buf_free(&pack->text);
    hl_buf_free(&pack->planes);
    *pack = (hl_pack){0};
}

void hl_html_add_document(hl_sink *sink, const char *name, const hl_document *document)
{
    hl_pack pack = {0};
    hl_pack_document(&pack, "document", document);
    hl_html_add(sink, name, &pack);
}
