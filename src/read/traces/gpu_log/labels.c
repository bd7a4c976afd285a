#include "read/traces/gpu_log/labels.h"

#include <inttypes.h>
#include <math.h>

#include "base/number.h"

/* Metal's MTLPixelFormat. */
static const char *const format_names[] = {[0] = "-",
                                           [1] = "A8Unorm",
                                           [10] = "R8Unorm",
                                           [11] = "R8Unorm_sRGB",
                                           [12] = "R8Snorm",
                                           [13] = "R8Uint",
                                           [14] = "R8Sint",
                                           [20] = "R16Unorm",
                                           [22] = "R16Snorm",
                                           [23] = "R16Uint",
                                           [24] = "R16Sint",
                                           [25] = "R16Float",
                                           [30] = "RG8Unorm",
                                           [31] = "RG8Unorm_sRGB",
                                           [32] = "RG8Snorm",
                                           [33] = "RG8Uint",
                                           [34] = "RG8Sint",
                                           [40] = "B5G6R5Unorm",
                                           [41] = "A1BGR5Unorm",
                                           [42] = "ABGR4Unorm",
                                           [43] = "BGR5A1Unorm",
                                           [53] = "R32Uint",
                                           [54] = "R32Sint",
                                           [55] = "R32Float",
                                           [60] = "RG16Unorm",
                                           [62] = "RG16Snorm",
                                           [63] = "RG16Uint",
                                           [64] = "RG16Sint",
                                           [65] = "RG16Float",
                                           [70] = "RGBA8Unorm",
                                           [71] = "RGBA8Unorm_sRGB",
                                           [72] = "RGBA8Snorm",
                                           [73] = "RGBA8Uint",
                                           [74] = "RGBA8Sint",
                                           [80] = "BGRA8Unorm",
                                           [81] = "BGRA8Unorm_sRGB",
                                           [90] = "RGB10A2Unorm",
                                           [91] = "RGB10A2Uint",
                                           [92] = "RG11B10Float",
                                           [93] = "RGB9E5Float",
                                           [94] = "BGR10A2Unorm",
                                           [103] = "RG32Uint",
                                           [104] = "RG32Sint",
                                           [105] = "RG32Float",
                                           [110] = "RGBA16Unorm",
                                           [112] = "RGBA16Snorm",
                                           [113] = "RGBA16Uint",
                                           [114] = "RGBA16Sint",
                                           [115] = "RGBA16Float",
                                           [123] = "RGBA32Uint",
                                           [124] = "RGBA32Sint",
                                           [125] = "RGBA32Float",
                                           [250] = "Depth16Unorm",
                                           [252] = "Depth32Float",
                                           [253] = "Stencil8",
                                           [255] = "Depth24Unorm_Stencil8",
                                           [260] = "Depth32Float_Stencil8",
                                           [261] = "X32_Stencil8",
                                           [262] = "X24_Stencil8"};

void hl_pixel_format_name(uint64_t format, hl_buf *out)
{
    if (format < HL_COUNT(format_names) && format_names[format])
        hl_buf_add_text(out, format_names[format]);
    else
        hl_format_u64(out, format);
}

void hl_shape_label(const hl_pass_shape *shape, hl_buf *out)
{
    hl_buf_printf(out, "%" PRIu64 "x%" PRIu64 " %" PRIu64 "c%s", shape->width, shape->height,
                  shape->colors, shape->depth ? "+d" : "");
    if (shape->colors) {
        hl_buf_add_byte(out, ' ');
        hl_pixel_format_name(shape->color_format, out);
    }
    if (shape->depth_format) {
        hl_buf_add_byte(out, shape->colors ? '/' : ' ');
        hl_pixel_format_name(shape->depth_format, out);
    }
}

hl_pass_size hl_size_of_pass(const hl_pass_shape *shape, uint64_t largest_area)
{
    static const double least_side[] = {0.7, 0.35, 0.18, 0.09};
    uint64_t area = shape->width * shape->height;
    if (shape->colors == 0 || area <= (uint64_t)64 * 64)
        return HL_SIZE_TINY;
    double side = sqrt((double)area / (double)largest_area);
    hl_pass_size size = HL_SIZE_FULL;
    while (size < HL_SIZE_SMALL && side < least_side[size])
        size++;
    return size;
}

void hl_class_label(const hl_pass_shape *shape, hl_pass_size size, bool many_draws, hl_buf *out)
{
    static const char *const sizes[] = {"full, ", "half, ", "quarter, ", "eighth, ", "small, "};
    const char *depth = shape->depth ? " + depth" : "";
    if (shape->colors == 0)
        hl_buf_add_text(out, shape->depth ? "depth only (shadow maps)" : "no attachments");
    else if (size == HL_SIZE_TINY)
        hl_buf_add_text(out, "tiny (<=64x64)");
    else if (shape->colors >= 4)
        hl_buf_printf(out, "%s%" PRIu64 " colours%s", sizes[size], shape->colors, depth);
    else
        hl_buf_printf(out, "%s%s draws%s", sizes[size], many_draws ? ">2" : "<=2", depth);
}
