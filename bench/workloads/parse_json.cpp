// The peer for reading traces: loads and parses a JSON file with simdjson, and does nothing else.
#include <simdjson.h>

int main(int argc, char **argv)
{
    simdjson::dom::parser parser;
    return argc != 2 || parser.load(argv[1]).error();
}
