/* xml.h: streams a file of XML through Expat, in memory that does not grow with the file. */
#ifndef HL_READ_XML_H
#define HL_READ_XML_H

#include "read/read.h"

typedef struct {
    hl_str name;
    uint64_t line;
    const char **attributes; /* At its start only. */
    hl_str text;             /* At its end only: what lies between the tags, if no element does. */
} hl_xml_element;

typedef struct {
    const char *format; /* As --from spells it. */
    void (*start)(void *reader, const hl_xml_element *element);
    void (*end)(void *reader, const hl_xml_element *element);
} hl_xml_steps;

/* Empty if the element has none of that name. */
hl_str hl_xml_attribute(const hl_xml_element *element, const char *name);

/* Whether the document in `head` has a root element of that name. */
bool hl_xml_has_root(hl_str head, const char *name);

/* What a program printed before the XML declaration is passed over. Reading stops where the XML is
 * cut off or malformed, with a warning and a count in `out`, or an error if much of it is lost. */
bool hl_xml_read(hl_source *source, const hl_xml_steps *steps, void *reader,
                 const hl_read_request *request, hl_capture *out, hl_error *err);

#endif
