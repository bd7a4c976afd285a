#include "cli/command.h"

static const hl_command *const subcommands[] = {
    &hl_command_pgo_auto,
    &hl_command_pgo_train,
    &hl_command_pgo_show,
    &hl_command_pgo_chromium,
    NULL,
};

const hl_command hl_command_pgo = {
    .name = "pgo",
    .usage = "COMMAND [FLAGS]",
    .summary = "Profile-guided optimisation: train, rebuild and prove the gain",
    .description =
        "A compiler makes faster code when it knows which paths are hot. These commands "
        "record that,\ncheck each step that can fail in silence, and measure the result.",
    .examples = "  hotlap pgo --help\n"
                "  hotlap help pgo\n",
    .subcommands = subcommands,
};
