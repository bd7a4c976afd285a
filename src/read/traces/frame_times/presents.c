/* The frames of a frame-time capture. Each is a span whose arguments are its row's figures. */
#include "read/traces/iteration_kinds.h"

static const hl_iteration_column columns[] = {
    {HL_SHOWS_TIME, NULL, "Time ms", 1e3, 2},
    {HL_SHOWS_START, NULL, "Start s", 1e6, 3},
    {HL_SHOWS_NUMBER, "cpu_busy_ms", "CPU busy ms", 1, 2},
    {HL_SHOWS_NUMBER, "gpu_busy_ms", "GPU busy ms", 1, 2},
    {HL_SHOWS_NUMBER, "displayed_ms", "On screen ms", 1, 2},
    {HL_SHOWS_FLAG, "dropped"},
    {0},
};

static const hl_stated_part parts[] = {
    {"cpu_busy_ms", "CPU busy"}, {"gpu_busy_ms", "GPU busy"}, {0}};

/* A capture of the whole desktop has what composes it, and what presents beside a game: the shell,
 * launchers, overlays, recorders, browsers and players. */
static const hl_screen screen = {
    .compositors = "dwm,gamescope,kwin_wayland,kwin_x11,gnome-shell,Xorg,Xwayland,surfaceflinger,"
                   "WindowServer,vrcompositor",
    .bystanders = "<error>,<unknown>,explorer,ShellExperienceHost,StartMenuExperienceHost,"
                  "SearchHost,TextInputHost,ApplicationFrameHost,Taskmgr,WindowsTerminal,devenv,"
                  "Code,steam,steamwebhelper,EpicGamesLauncher,Battle.net,GameBar,NVIDIA Overlay,"
                  "NVIDIA Share,RadeonSoftware,RTSS,MSIAfterburner,CapFrameX,PresentMon,obs64,"
                  "Discord,Spotify,vlc,chrome,msedge,msedgewebview2,firefox",
    .rendered_types = "Application,Unknown,Repeated,Unspecified,NotSet",
};

const hl_iteration_kind hl_presented_iterations = {
    .category = "frame",
    .name = "Frame",
    .parts = parts,
    .screen = &screen,
    .is_rendered = true,
    .columns = columns,
};
