#include "pgo/chromium_checkout.h"

#include <unistd.h>

#include "exec/process.h"
#include "pgo/mirror.h"
#include "pgo/profdata.h"
#include "pgo/tools.h"

#define RUNNER "tools/perf/run_benchmark"
#define TOOLCHAIN "third_party/llvm-build/Release+Asserts"
#define TELEMETRY "third_party/catapult/telemetry"
#ifdef __APPLE__
#define BROWSER "Chromium.app/Contents/MacOS/Chromium"
#else
#define BROWSER "chrome"
#endif

enum { ASK_MS = 300000 }; /* vpython3's first start makes an environment. */

/* Telemetry's browser types, less "android-". */
static const struct {
    const char *types, *package;
} packages[] = {
    {"chromium chromium-bundle trichrome-chrome-bundle trichrome-chrome-64-32-bundle "
     "chromium-monochrome",
     "org.chromium.chrome"},
    {"chromium.beta chromium-bundle.beta", "org.chromium.chrome.beta"},
    {"chromium.dev chromium-bundle.dev", "org.chromium.chrome.dev"},
    {"chromium.canary chromium-bundle.canary", "org.chromium.chrome.canary"},
    {"chrome chrome-bundle trichrome-chrome-google-bundle trichrome-chrome-google-64-32-bundle",
     "com.google.android.apps.chrome"},
    {"chrome-beta", "com.chrome.beta"},
    {"chrome-dev", "com.chrome.dev"},
    {"chrome-canary", "com.chrome.canary"},
    {"system-chrome", "com.android.chrome"},
    {"content-shell", "org.chromium.content_shell_apk"},
    {"webview webview-google webview-bundle webview-google-bundle webview-standalone "
     "webview-standalone-google "
     "webview-standalone-bundle webview-standalone-google-bundle webview-trichrome "
     "webview-trichrome-google "
     "webview-trichrome-bundle webview-trichrome-google-bundle",
     "org.chromium.webview_shell"},
    {"webview-instrumentation", "org.chromium.android_webview.shell"},
};

static bool find_root(const char *named, hl_arena *arena, hl_checkout *out, hl_error *err)
{
    if (named) {
        out->root = hl_path_absolute(arena, named);
        return hl_folder_has(arena, out->root, RUNNER) ||
               hl_fail(err, HL_ERR_INPUT, "%s has no " RUNNER "; name a checkout's src folder",
                       named);
    }
    out->root = hl_nearest_folder_with(arena, out->build, RUNNER);
    if (!out->root)
        out->root = hl_nearest_folder_with(arena, hl_path_absolute(arena, "."), RUNNER);
    return out->root || hl_fail(err, HL_ERR_INPUT,
                                "no folder above %s or the current one has " RUNNER
                                "; name Chromium's src folder with --checkout",
                                out->build);
}

static const char *ask_for_package(const hl_checkout *checkout, const char *type, hl_arena *arena)
{
    static const char script[] =
        "import sys\n"
        "sys.dont_write_bytecode = True\n"
        "sys.path.insert(0, sys.argv[1])\n"
        "from telemetry.internal.backends import android_browser_backend_settings as known\n"
        "print({s.browser_type: s.package for s in known.ANDROID_BACKEND_SETTINGS}[sys.argv[2]])\n";
    if (!hl_folder_has(arena, checkout->root,
                       TELEMETRY
                       "/telemetry/internal/backends/android_browser_backend_settings.py"))
        return NULL;
    hl_buf output = {0};
    hl_process_request request = {(const char *[]){checkout->python, "-c", script,
                                                   hl_path_join(arena, checkout->root, TELEMETRY),
                                                   type, NULL},
                                  ASK_MS, .folder = checkout->root, .output = &output};
    bool ok = hl_process_run(&request, HL_UNREPORTED);
    hl_str answer = hl_str_trim(hl_str_from_buf(arena, &output));
    return ok && answer.len && !hl_str_contains(answer, HL_S("\n")) ? hl_str_copy(arena, answer).ptr
                                                                    : NULL;
}

static const char *known_package(hl_str type)
{
    if (!hl_str_take(&type, HL_S("android-")))
        return NULL;
    for (size_t i = 0; i < HL_COUNT(packages); i++)
        for (hl_str rest = hl_str_of(packages[i].types), known; hl_str_split(&rest, ' ', &known);)
            if (hl_str_eq(known, type))
                return packages[i].package;
    return NULL;
}

static bool find_device_path(const hl_chromium_options *options, hl_arena *arena, hl_checkout *out,
                             hl_error *err)
{
    out->device_path = options->android_device_path;
    if (out->device_path)
        return true;
    const char *package = ask_for_package(out, options->android_browser, arena);
    if (!package)
        package = known_package(hl_str_of(options->android_browser));
    if (!package)
        return hl_fail(err, HL_ERR_INPUT,
                       "the package of the browser %s is unknown; say where it leaves its profiles "
                       "with --android-device-path",
                       options->android_browser);
    out->device_path =
        hl_cstr_printf(arena, "/data_mirror/data_ce/null/0/%s/cache/pgo_profiles", package);
    return true;
}

static void list_toolchain(const hl_checkout *checkout, hl_arena *arena,
                           const hl_observer *observer)
{
    hl_paths files = {0};
    hl_list_files(hl_path_join(arena, checkout->root, TOOLCHAIN), "", arena, &files, HL_UNREPORTED);
    for (size_t i = 0; i < files.len; i++)
        hl_notify(observer, HL_NOTICE_DAMAGE, "the toolchain has %s", files.at[i]);
}

static bool find_profdata(const hl_chromium_options *options, hl_arena *arena, hl_checkout *out,
                          hl_error *err)
{
    out->profdata = hl_path_join(arena, out->root, TOOLCHAIN "/bin/llvm-profdata");
    if (access(out->profdata, F_OK) == 0)
        return true;
    if (options->bot_output) {
        list_toolchain(out, arena, options->observer);
        return hl_fail(err, HL_ERR_INPUT,
                       "%s is missing, and a bot does not fetch it; add it to the task's files",
                       out->profdata);
    }
    hl_notify(options->observer, HL_NOTICE_DAMAGE,
              "%s is missing, so the checkout's update.py fetches it", out->profdata);
    hl_process_request request = {
        (const char *[]){out->python,
                         hl_path_join(arena, out->root, "tools/clang/scripts/update.py"),
                         "--package=coverage_tools", NULL},
        .name = "update.py", .inherits_streams = true};
    hl_announce_command(options->commands, request.argv);
    return hl_process_run(&request, err) &&
           (access(out->profdata, F_OK) == 0 ||
            hl_fail(err, HL_ERR_INPUT,
                    "%s is still missing after update.py --package=coverage_tools", out->profdata));
}

bool hl_checkout_open(const hl_chromium_options *options, hl_arena *arena, hl_checkout *out,
                      hl_error *err)
{
    *out = (hl_checkout){.build = hl_path_absolute(arena, options->build),
                         .python = hl_tool_named(arena, "vpython3")};
    if (!hl_is_folder(out->build))
        return hl_fail(err, HL_ERR_INPUT, "there is no build folder %s", out->build);
    if (!find_root(options->checkout, arena, out, err))
        return false;
    if (!out->python)
        return hl_fail(err, HL_ERR_INPUT, "cannot find vpython3; put depot_tools on PATH");
    if (!options->android_browser)
        out->browser = hl_path_join(arena, out->build, BROWSER);
    return (out->browser || find_device_path(options, arena, out, err)) &&
           find_profdata(options, arena, out, err);
}
